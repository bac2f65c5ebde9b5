"""A thread that is pushed and fetched, with its secrets masked."""

from __future__ import annotations

import subprocess
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import empty_checkpoint
from pydantic import SecretStr

from kit import agent, git, say, texts
from langgraph_hook import AgentGit

THREAD: RunnableConfig = {"configurable": {"thread_id": "t", "user_id": "alice"}}
VAULT: RunnableConfig = {"configurable": {"thread_id": "vault", "user_id": "alice", "checkpoint_ns": ""}}
TOKEN = "gh" + "p_" + "aB3dE5fG7" * 4


def test_a_teammate_goes_on_from_masked_state(ag: AgentGit, repo: Path) -> None:
    remote, clone = repo.parent / "remote.git", repo.parent / "clone"
    git("clone", "-q", "--bare", ".", str(remote))
    git("clone", "-q", str(remote), str(clone))
    app = agent(ag.get_checkpointer())
    app.invoke(say(TOKEN), THREAD)
    checkpoint = empty_checkpoint()
    checkpoint["channel_values"] = {"pin": SecretStr("open sesame"), "raw": b"\xff " + TOKEN.encode()}
    checkpoint["channel_versions"] = {"pin": 1, "raw": 1}
    ag.get_checkpointer().put(VAULT, checkpoint, {}, checkpoint["channel_versions"])

    git("agent", "push", "--all", "--user", "alice", str(remote))
    dump = ["git", "cat-file", "--batch-all-objects", "--batch"]
    published = subprocess.run(dump, cwd=remote, capture_output=True, check=True).stdout
    assert TOKEN.encode() not in published
    assert b"open sesame" not in published
    assert texts(app.get_state(THREAD).values)[0] == TOKEN

    git("agent", "fetch", cwd=clone)
    with AgentGit(str(clone)) as theirs:
        saver = theirs.get_checkpointer()
        masked = "[masked: GitHub token]"
        assert texts(agent(saver).invoke(say("again"), THREAD)) == [
            masked,
            f"did {masked}",
            "again",
            "did again",
        ]
        vault = saver.get(VAULT)
        assert vault is not None
        assert vault["channel_values"]["raw"] == b"\xff " + b"*" * len(TOKEN)
        assert isinstance(vault["channel_values"]["pin"], SecretStr)
