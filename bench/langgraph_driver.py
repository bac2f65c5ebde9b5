"""The Python side of langgraph.go. Each line of input is a method of Driver and its arguments, in JSON."""

from __future__ import annotations

import json
import statistics
import sys
import time
import timeit
import uuid
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult, LLMResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langgraph_hook import AgentGit, BranchTools, Event, VersionTools


class Canned(BaseChatModel):
    reply: str = ""

    @property
    def _llm_type(self) -> str:
        return "canned"

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.reply))])


class Driver:
    def __init__(self, saver: str) -> None:
        self.model, self.tool_run = Canned(), uuid.uuid4()
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [self.model.invoke(state["messages"])]})
        graph.add_edge(START, "model")
        if saver == "memory":
            self.app: Any = graph.compile(checkpointer=InMemorySaver())
        else:
            self.ag = AgentGit(user_id="bench", session_id="s")
            self.app = graph.compile(checkpointer=self.ag.get_checkpointer())

    def turn(self, prompt: str, reply: str, with_callback: bool) -> int:
        self.model.reply = reply
        config = self.ag.config() if with_callback else {"configurable": {"thread_id": "s"}}
        return len(self.app.invoke({"messages": [HumanMessage(prompt)]}, config)["messages"])

    def conversation(self) -> list[str]:
        state = self.app.get_state({"configurable": {"thread_id": "s"}})
        return [message.content for message in state.values["messages"]]

    def api(self, name: str, args: list[Any] | None, options: dict[str, Any] | None) -> None:
        """Calls a method of the adapter. Its result waits for `answer`, since printing it takes time."""
        owners = (self.ag, BranchTools(self.ag), VersionTools(self.ag))
        method = next(getattr(owner, name) for owner in owners if hasattr(owner, name))
        self.result = method(*args or (), **options or {})

    def answer(self) -> str:
        result, self.result = self.result, None
        return f"{len(result)} items: {result[:50]}{result[-1:]}" if type(result) is list else repr(result)

    def reopen(self) -> None:
        self.ag.close()
        self.ag = AgentGit(user_id="bench", session_id="s")

    def tool_boundary(self, starts: bool) -> None:
        callback = self.ag.get_callback()
        if starts:
            self.tool_run = uuid.uuid4()
            callback.on_tool_start({"name": "edit"}, "", run_id=self.tool_run, inputs={"path": "f"})
        else:
            callback.on_tool_end("done", run_id=self.tool_run)

    def model_events(self, texts: list[str]) -> dict[str, float]:
        """Returns the seconds in this thread that the dearer of a model's two events takes."""
        callback, root = self.ag.get_callback(), uuid.uuid4()
        callback.on_chain_start(None, {}, run_id=root, metadata={})
        messages: list[BaseMessage] = []
        starts, ends = [], []
        for prompt, reply in zip(texts[::2], texts[1::2], strict=True):
            run: dict[str, Any] = {"run_id": uuid.uuid4(), "parent_run_id": root, "metadata": {}}
            messages.append(HumanMessage(prompt, id=str(uuid.uuid4())))
            answer = AIMessage(reply, id=str(uuid.uuid4()))
            result = LLMResult(generations=[[ChatGeneration(message=answer)]])
            began = time.perf_counter()
            callback.on_chat_model_start({"name": "canned"}, [messages], **run)
            between = time.perf_counter()
            callback.on_llm_end(result, **run)
            ends.append(time.perf_counter() - between)
            starts.append(between - began)
            messages.append(answer)
            self.ag.flush()  # as it would be while a real model answers
        callback.on_chain_end({}, run_id=root)
        short, long = statistics.median(starts[1:21]), statistics.median(starts[-20:])
        copies = [message.model_copy() for message in messages]
        warm = timeit.repeat(lambda: messages == copies, number=1, repeat=20)
        # As for the events, a write comes before each round.
        paused = timeit.repeat(
            lambda: messages == copies, setup=lambda: self.ag.emit("pause", Event()), number=1, repeat=20
        )
        return {
            "event": max(short, statistics.median(ends)),
            "long": long,
            "growth": (long - short) / (len(messages) - 40),
            "comparison": min(warm) / len(messages),
            "paused": statistics.median(paused) / len(messages),
        }


if __name__ == "__main__":
    driver = Driver(sys.argv[1])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(driver, method)(*arguments)), flush=True)
