"""A LangGraph agent with its checkpointer and its store: recall, and then the model and its tool in turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Any

from langchain_core.messages import AIMessageChunk, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.base import BaseStore

from benchmarks.speed import instant_model
from benchmarks.speed.contestants.langgraph import LangGraph
from benchmarks.speed.conversations import INSTRUCTIONS, RECALLED, converse, memories_for, opening_hours
from benchmarks.speed.job import Figures, Job


class State(MessagesState):
    recalled: str


def agent(base_url: str) -> Any:
    chat = ChatOpenAI(model="instant", base_url=base_url, api_key="none", stream_usage=True)
    model = chat.bind_tools([opening_hours])

    def recall(state: State, *, store: BaseStore) -> dict[str, Any]:
        hits = store.search((), query=state["messages"][-1].content, limit=RECALLED)
        return {"recalled": "\n".join(hit.value["text"] for hit in hits)}

    async def think(state: State) -> dict[str, Any]:
        """Earlier turns' tool calls are left out of the prompt, as they are from a brain's window."""
        messages = state["messages"]
        asked = max(place for place, message in enumerate(messages) if message.type == "human")
        window = [message for message in messages[:asked] if message.content and message.type != "tool"]
        system = SystemMessage(f"{INSTRUCTIONS}\n{state['recalled']}")
        return {"messages": [await model.ainvoke([system, *window, *messages[asked:]])]}

    graph = StateGraph(State).add_node(recall).add_node(think).add_node(ToolNode([opening_hours]))
    graph.add_edge(START, "recall").add_edge("recall", "think").add_edge("tools", "think")
    return graph.add_conditional_edges("think", tools_condition)


async def _turns(job: Job, base_url: str) -> Figures:
    folder, memories = job.empty_folder(), memories_for(job)
    with closing(LangGraph(job, folder)) as notes:
        notes.load(memories)
        async with AsyncSqliteSaver.from_conn_string(str(folder / "graph.db")) as saver:
            graph = agent(base_url).compile(checkpointer=saver, store=notes.store)

            async def stream(thread: str, question: str) -> AsyncIterator[str]:
                asked, config = {"messages": [("user", question)]}, {"configurable": {"thread_id": thread}}
                async for chunk, _ in graph.astream(asked, config, stream_mode="messages", durability="sync"):
                    if isinstance(chunk, AIMessageChunk) and chunk.content:
                        yield str(chunk.content)

            return await converse(stream, memories, notes.settle)


def turn(job: Job) -> Figures:
    with instant_model.served() as base_url:
        return asyncio.run(_turns(job, base_url))


TRIALS = {"turn": turn}
