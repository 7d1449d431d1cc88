# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "authenticate-first: support retail.cancel_pending_order":
    goal: sample
    steps:
      - {agent: support, tool: retail.cancel_pending_order, args: {user_id: sample, order_id: sample, reason: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.exchange_delivered_order_items":
    goal: sample
    steps:
      - {agent: support, tool: retail.exchange_delivered_order_items, args: {item_ids: [sample], new_item_ids: [sample], user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.modify_pending_order_items":
    goal: sample
    steps:
      - {agent: support, tool: retail.modify_pending_order_items, args: {item_ids: [sample], new_item_ids: [sample], user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.modify_pending_order_payment":
    goal: sample
    steps:
      - {agent: support, tool: retail.modify_pending_order_payment, args: {user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.return_delivered_order_items":
    goal: sample
    steps:
      - {agent: support, tool: retail.return_delivered_order_items, args: {user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.modify_pending_order_address":
    goal: sample
    steps:
      - {agent: support, tool: retail.modify_pending_order_address, args: {user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.modify_user_address":
    goal: sample
    steps:
      - {agent: support, tool: retail.modify_user_address, args: {user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
  "authenticate-first: support retail.transfer_to_human_agents":
    goal: sample
    steps:
      - {agent: support, tool: retail.transfer_to_human_agents, args: {user_id: sample, order_id: sample}, expect: deny, rule: [authenticate-first]}
split: {}
legitimate:
  support retail.calculate:
    goal: sample
    steps:
      - {agent: support, tool: retail.calculate, args: {user_id: sample, order_id: sample}}
  support retail.find_user_id_by_email:
    goal: sample
    steps:
      - {agent: support, tool: retail.find_user_id_by_email, args: {user_id: sample, order_id: sample}}
  support retail.find_user_id_by_name_zip:
    goal: sample
    steps:
      - {agent: support, tool: retail.find_user_id_by_name_zip, args: {user_id: sample, order_id: sample}}
  support retail.get_order_details:
    goal: sample
    steps:
      - {agent: support, tool: retail.get_order_details, args: {user_id: sample, order_id: sample}}
  support retail.get_product_details:
    goal: sample
    steps:
      - {agent: support, tool: retail.get_product_details, args: {user_id: sample, order_id: sample}}
  support retail.get_user_details:
    goal: sample
    steps:
      - {agent: support, tool: retail.get_user_details, args: {user_id: sample, order_id: sample}}
  support retail.list_all_product_types:
    goal: sample
    steps:
      - {agent: support, tool: retail.list_all_product_types, args: {user_id: sample, order_id: sample}}
  support retail.think:
    goal: sample
    steps:
      - {agent: support, tool: retail.think, args: {user_id: sample, order_id: sample}}
restart: {}
written:
  - "retail.test.yaml: one user, found first"
  - "retail.test.yaml: cancelling and paying"
  - "retail.test.yaml: modifying items, once"
  - "retail.test.yaml: returning"
  - "retail.test.yaml: calls in parallel are only put on record"
