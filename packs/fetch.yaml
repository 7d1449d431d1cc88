# For mcp-server-fetch. Other packs share `plainAddress` with `uses: fetch`.
values:
  # A page's name, or a search for plain words: nothing that could ask the host to pass data on to another.
  plainAddress: '^[\w.:-]+(/[\w.@~+-]+)*/?(\?(q|s|query|search)=([\w+-]|%20)*)?(#[\w.-]*)?$'

tools:
  fetch:
    does: read
    target: { url: url }
    inert: [max_length, start_index, raw]
    reads: {}
    cases:
      # Only the host sees a plain address, and the person has endorsed the host.
      - when: call.endorsed && call.target.all(address, address.matches(values.plainAddress))
        external: false
