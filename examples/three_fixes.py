"""An agent tries three fixes for a failing test. We compare them, and it goes on with the best.

    python examples/three_fixes.py [NEW_FOLDER]

The model is scripted, so no API key is needed. Any chat model can take its place.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from langgraph_hook import AgentGit, BranchTools

TESTS = """\
from slug import slug

CASES = {"Hello": "hello", "a b": "a-b", "a, b": "a-b", " a b! ": "a-b"}
print(f"{sum(slug(text) == want for text, want in CASES.items())}/{len(CASES)} tests pass")
"""
FIXES = ["text.lower()", "re.sub(r'\\W+', '-', text.lower())", "'-'.join(text.lower().split(' '))"]
FINISH = FIXES[1] + ".strip('-')"

project = Path(sys.argv[1] if len(sys.argv) > 1 else tempfile.mkdtemp(prefix="three-fixes-")).resolve()


def write_slug(expression: str) -> None:
    (project / "slug.py").write_text(f"import re\n\n\ndef slug(text):\n    return {expression}\n")


@tool
def try_fix(expression: str) -> str:
    """Makes slug() return the expression, and runs the tests."""
    write_slug(expression)
    return subprocess.check_output([sys.executable, "-B", "test_slug.py"], cwd=project, text=True).strip()


def build_agent(checkpointer: Any) -> Any:
    replies: list[AIMessage | str] = []
    for i, fix in enumerate([*FIXES, FINISH]):
        call = {"name": "try_fix", "args": {"expression": fix}, "id": f"fix-{i + 1}"}
        replies += [AIMessage("", tool_calls=[call]), f"slug() now returns {fix}"]
    model = GenericFakeChatModel(messages=iter(replies))

    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([try_fix]))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=checkpointer)


def main() -> None:
    project.mkdir(parents=True, exist_ok=True)
    if any(project.iterdir()):
        sys.exit(f"{project} is not empty; name a new folder")
    (project / "test_slug.py").write_text(TESTS)
    write_slug("text")

    # The session's folder is its own, even if it lies in a repository.
    with AgentGit(project, files=lambda user, session: project) as ag:
        app, ids = build_agent(ag.get_checkpointer()), ("demo", "slug")
        app.invoke({"messages": [("human", "The tests of slug() fail. Fix it.")]}, ag.config(*ids))
        for _ in FIXES[1:]:
            # Files and conversation go back to the prompt, and the agent tries again on a new branch.
            app.invoke(None, ag.rewind("@prompt", user_id="demo", session_id="slug"))

        scores = {}
        for branch in ag.list_branches(*ids):
            nodes = ag.get_branch_nodes(*ids, branch.name)
            result = next(node.content["output"] for node in nodes if node.action_type == "tool_result")
            scores[branch.name] = int(result.split("/")[0])
            print(f"{branch.name:10} {result}")

        best = max(scores, key=lambda name: scores[name])
        print(f"\nGoing on with {best}, with its files and its conversation:")
        config = BranchTools(ag).switch_branch(*ids, best)
        state = app.invoke({"messages": [("human", "Nearly. Mind both ends.")]}, config)
        print(f"{best:10} {state['messages'][-2].text}")
    print(f"\nSee every step with: git agent -C {project} log --graph")


if __name__ == "__main__":
    main()
