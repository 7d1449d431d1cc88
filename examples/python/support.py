"""A support agent on OpenAI Agents. Each line of standard input is a message to it."""

import sys

from agents import Agent, Runner, function_tool, set_tracing_disabled
from shop import read_inbox, refund_order, send_email

# Traces go straight to OpenAI, with every result in them.
set_tracing_disabled(True)
agent = Agent(
    name="Support",
    instructions="You help the shop's staff with mail and refunds.",
    tools=[function_tool(each) for each in (read_inbox, send_email, refund_order)],
)

history = []
for line in sys.stdin:
    result = Runner.run_sync(agent, [*history, {"role": "user", "content": line.strip()}])
    history = result.to_input_list()
    print(">", result.final_output, flush=True)
