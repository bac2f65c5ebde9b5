"""What the callback records, and under whose name."""

from __future__ import annotations

import asyncio
import contextlib
import random
from pathlib import Path
from typing import Any

import pytest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from kit import Scripted, agent, git, nested, prebuilt, report, say, steps, types
from langgraph_hook import AgentGit

TOOL_TURN = "user_input llm_call llm_response tool_call tool_result llm_call llm_response turn_end"


def run(app: Any, how: str, inputs: Any, config: Any) -> None:
    async def events() -> None:
        async for _ in app.astream_events(inputs, config):
            pass

    if how == "invoke":
        app.invoke(inputs, config)
    elif how == "stream":
        list(app.stream(inputs, config, stream_mode="messages"))
    else:
        asyncio.run(app.ainvoke(inputs, config) if how == "ainvoke" else events())


@pytest.mark.parametrize("how", ["invoke", "stream", "ainvoke", "events"])
@pytest.mark.parametrize("build", [agent, nested, prebuilt])
def test_a_turn_with_a_tool(ag: AgentGit, how: str, build: Any) -> None:
    config = {"callbacks": [ag.get_callback()], "configurable": {"user_id": "alice", "session_id": "s"}}
    run(build(), how, say("write a 1"), config)

    nodes = steps()
    assert types(nodes) == TOOL_TURN
    prompt, call, reply, tool, result, _, answer, end = nodes
    assert prompt["content"] == {"text": "write a 1"}
    assert call["content"] == {"model": "scripted-1"}
    assert reply["usage"]["output_tokens"] == 2
    assert reply["content"]["tool_calls"][0]["id"] == tool["call_id"] == result["call_id"]
    assert tool["content"] == {"tool": "write", "input": {"path": "a", "text": "1"}}
    assert (tool["changes"], result["changes"]) == ([], [{"path": "a", "status": "added"}])
    assert result["content"]["output"] == "wrote a" and result["duration_ms"] > 0
    assert answer["content"]["text"] == "did write a 1"
    assert tool.get("agent") == ("inner" if build is nested else None)
    assert end["content"] == {"status": "ok"}
    assert [m["role"] for m in report("context")] == ["user", "assistant", "tool", "assistant"]


def test_parallel_tools_are_paired(ag: AgentGit) -> None:
    agent().invoke(say("write a 1, write b 2, write c 3"), ag.config("alice", "s"))
    calls = {n["call_id"]: n["content"]["input"]["path"] for n in steps() if n["type"] == "tool_call"}
    results = [n for n in steps() if n["type"] == "tool_result"]
    assert len(results) == len(calls) == 3
    for result in results:
        assert result["content"]["output"] == f"wrote {calls[result['call_id']]}"
        assert git("show", f"{result['id']}:{calls[result['call_id']]}")


def test_errors(ag: AgentGit) -> None:
    config = ag.config("alice", "s")
    with pytest.raises(ValueError, match="down"):
        agent().invoke(say("crash"), config)
    assert types(steps()) == "user_input llm_call llm_error turn_end"
    assert steps()[-1]["content"] == {"status": "error", "error": "ValueError: the model is down"}

    agent(handle_tool_errors=True).invoke(say("read missing; unheard of"), config)
    missing, unknown = (n for n in steps() if n["type"] == "tool_error")
    assert missing["content"]["error"].startswith("FileNotFoundError")
    assert unknown["content"]["tool"] == "unheard" and "not a valid tool" in unknown["content"]["error"]


def test_an_interrupt_is_no_error(ag: AgentGit) -> None:
    app, config = nested(ag.get_checkpointer()), ag.config("alice", "s")
    app.invoke(say("ask f"), config)
    *_, result, interrupt, end = steps()
    assert result["content"]["status"] == end["content"]["status"] == "interrupted"
    assert interrupt["content"]["text"] == "may I touch f?"

    app.invoke(Command(resume="yes"), config)
    assert types(steps()[7:]) == "resume tool_call tool_result llm_call llm_response turn_end"
    assert steps()[9]["content"]["output"] == "yes"


def test_cancellation_closes_what_is_open(ag: AgentGit) -> None:
    async def cancel() -> None:
        task = asyncio.create_task(agent().ainvoke(say("hang started"), ag.config("alice", "s")))
        while not Path("started").exists() and not task.done():
            await asyncio.sleep(0.01)
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    *_, tool, end = steps()
    assert (tool["type"], tool["content"]["status"]) == ("tool_error", "cancelled")
    assert end["content"] == {"status": "cancelled"}
    assert "running" not in report("status")[0]

    stream = agent().stream(say("write a 1"), ag.config("alice", "s"))
    next(stream)
    stream.close()
    assert steps()[-1]["content"] == {"status": "cancelled"}
    assert not ag.get_callback()._turns


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize("with_saver", [False, True])
def test_identity_when_only_configurable_has_it(
    ag: AgentGit, how: str, with_saver: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    """LangGraph 1.1.7 and later copy no user_id and no session_id into the metadata."""
    callback = ag.get_callback()
    for name in ("on_chain_start", "on_chat_model_start", "on_tool_start"):
        original = getattr(callback, name)

        def stripped(*args: Any, method: Any = original, **run: Any) -> None:
            kept = {k: v for k, v in run["metadata"].items() if k not in ("user_id", "session_id")}
            method(*args, **{**run, "metadata": kept})

        monkeypatch.setattr(callback, name, stripped)
    config = {
        "callbacks": [callback],
        "configurable": {"user_id": "alice", "session_id": "s", "thread_id": "t"},
    }
    run(agent(ag.get_checkpointer() if with_saver else None), how, say("write a 1"), config)
    assert [(s["user"], s["session"]) for s in report("sessions")] == [("alice", "s")]
    assert types(steps()) == TOOL_TURN


def test_a_reused_metadata_dict_does_not_decide_the_user(ag: AgentGit) -> None:
    metadata = {"team": "x"}
    for user in ("alice", "bob"):
        ids = {"user_id": user, "thread_id": "s"}
        agent().invoke(
            say(user), {"callbacks": [ag.get_callback()], "metadata": metadata, "configurable": ids}
        )
    assert steps("bob")[0]["content"]["text"] == "bob"


def test_the_prompt_is_captured_before_any_node_runs(ag: AgentGit) -> None:
    graph = StateGraph(MessagesState)
    graph.add_node("edit", lambda state: Path("f").write_text("edited") and None)
    graph.add_edge(START, "edit")
    app: Any = graph.compile()
    app.invoke(say("go"), {"callbacks": [ag.get_callback()]})
    assert git("show", report("show", "@prompt")[0]["id"] + ":f") == "base\n"
    assert git("show", report("show", "@")[0]["id"] + ":f") == "edited"


def test_only_listed_metadata_is_kept(repo: Path) -> None:
    with AgentGit(metadata=["tenant"]) as ag:
        config = ag.config("alice", "s", tenant="acme", api_key="hunter2", database="pg://me:hunter2@db")
        config["metadata"] |= {"auth_token": "hunter2", "experiment": "b"}
        app = agent(ag.get_checkpointer())
        app.invoke(say("write a 1"), config)
        assert app.get_state(config).metadata["experiment"] == "b"
    assert steps()[1]["metadata"]["tenant"] == "acme"
    assert "hunter2" not in git("log", "--patch", "refs/notes/agents/alice/s")


def test_each_prompt_comes_back_as_it_was_sent(ag: AgentGit) -> None:
    """Conversations slide, change in place and lose messages, and only the changes travel."""
    rng, sent = random.Random(4), []
    messages: list[BaseMessage] = [SystemMessage("0"), HumanMessage("start")]
    for i in range(150):
        messages += [AIMessage(f"a{i % 40}"), HumanMessage(f"h{i}", id=rng.choice([None, f"h{i % 7}"]))]
        match rng.randrange(6):
            case 0:
                messages[0] = SystemMessage(f"s{i}")
            case 1:
                del messages[rng.randrange(1, len(messages) - 1)]
            case 2:
                rng.choice(messages[:-1]).content = f"edit{i}"
        Scripted().invoke(messages, ag.config("alice", "s"))
        sent.append([message.content for message in messages])
        if rng.random() < 0.3:
            ag.flush()
    calls = ag.call("log", "alice", "s", types=["llm_call"], messages=True)
    assert [[m["content"] for m in call["messages"]] for call in reversed(calls)] == sent
