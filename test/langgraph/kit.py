"""A scripted model, real graphs around it, and the command line."""

from __future__ import annotations

import asyncio
import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

ROOT = Path(__file__).resolve().parents[2]
USER = "dev@example.com"
PATIENCE = 60  # seconds; it only turns a hang into a failure


class Scripted(BaseChatModel):
    """Obeys prompts like "write a 1, write b 2; read a", where ";" parts steps and "," parallel calls."""

    model_name: str = "scripted-1"

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
        return self

    def _reply(self, messages: list[BaseMessage]) -> AIMessage:
        at = max(i for i, message in enumerate(messages) if isinstance(message, HumanMessage))
        prompt, done = messages[at].text, sum(isinstance(m, AIMessage) for m in messages[at:])
        if prompt == "crash":
            raise ValueError("the model is down")
        steps = [step for step in prompt.split("; ") if " " in step]
        calls, count = [], sum(message.type != "system" for message in messages)
        for i, call in enumerate(steps[done].split(", ") if done < len(steps) else []):
            name, *args = call.split()
            named = dict(zip(("path", "text"), args, strict=False))
            calls.append({"name": name, "args": named, "id": f"c{count}-{i}"})
        usage = {"input_tokens": len(messages), "output_tokens": 2, "total_tokens": len(messages) + 2}
        text = "" if calls else f"did {prompt}"
        return AIMessage(text, tool_calls=calls, usage_metadata=usage, id=f"ai{count}")

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._reply(messages)
        for letter in reply.text:
            yield ChatGenerationChunk(message=AIMessageChunk(content=letter, id=reply.id))
        last = AIMessageChunk(
            content="", tool_calls=reply.tool_calls, usage_metadata=reply.usage_metadata, id=reply.id
        )
        yield ChatGenerationChunk(message=last)


@tool
def write(path: str, text: str) -> str:
    """Appends to a file, so that a call that is made twice shows."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        file.write(text)
    return f"wrote {path}"


@tool
def read(path: str) -> str:
    """Reads a file."""
    return Path(path).read_text()


@tool
def ask(path: str) -> str:
    """Asks the user."""
    return str(interrupt(f"may I touch {path}?"))


@tool
async def hang(path: str) -> str:
    """Makes a file and never ends."""
    Path(path).touch()
    await asyncio.Event().wait()
    return ""


TOOLS = [write, read, ask, hang]


def agent(saver: Any = None, tools: Sequence[Any] = TOOLS, **options: Any) -> Any:
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [Scripted().invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools, **options))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer=saver)


def nested(saver: Any = None) -> Any:
    graph = StateGraph(MessagesState)
    graph.add_node("inner", agent())
    graph.add_edge(START, "inner")
    return graph.compile(checkpointer=saver)


def prebuilt(saver: Any = None) -> Any:
    """Runs each tool call as a task of its own, which carries the whole state."""
    prebuilt_module: Any = sys.modules["langgraph.prebuilt"]
    return prebuilt_module.create_react_agent(Scripted(), TOOLS, checkpointer=saver, prompt="Be brief.")


def say(text: str) -> dict[str, Any]:
    return {"messages": [("human", text)]}


def texts(state: Any) -> list[str]:
    return [message.text for message in state["messages"] if message.text]


def git(*args: str, cwd: Path | None = None) -> str:
    done = subprocess.run(["git", *args], cwd=cwd, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def report(*args: str, cwd: Path | None = None) -> list[Any]:
    return [json.loads(line) for line in git("agent", "--json", *args, cwd=cwd).splitlines()]


def steps(user: str = "alice", session: str = "s", cwd: Path | None = None) -> list[Any]:
    """Returns the nodes up to where a session stands, oldest first, as the command line has them."""
    nodes = report("log", "--user", user, "--session", session, cwd=cwd)
    return [node for node in reversed(nodes) if node["type"] != "rewind"]


def types(nodes: Sequence[Any]) -> str:
    return " ".join(node["type"] for node in nodes)


def python(code: str, *args: str) -> subprocess.Popen[str]:
    source = "import sys\nfrom kit import *\nfrom langgraph_hook import *\n" + textwrap.dedent(code)
    return subprocess.Popen([sys.executable, "-c", source, *args], stdout=subprocess.PIPE, text=True)


def output(process: subprocess.Popen[str]) -> str:
    text, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0
    return text.strip()
