"""The same agent on LangGraph."""

import sys

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from shop import read_inbox, refund_order, send_email

tools = [read_inbox, send_email, refund_order]
model = ChatOpenAI(model="gpt-5", streaming=True).bind_tools(tools)

graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
graph.add_node("tools", ToolNode(tools))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")
agent = graph.compile(checkpointer=InMemorySaver())

for line in sys.stdin:
    state = agent.invoke({"messages": [("user", line.strip())]}, {"configurable": {"thread_id": "1"}})
    print(">", state["messages"][-1].text, flush=True)
