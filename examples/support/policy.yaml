organisation: { domains: shop.example }
labels: { customer: { audience: internal } }
packs: { db: dbhub }
databases:
  db:
    dialect: postgresql
    tables:
      customers: { labels: { customer: [name, email, address] }, audience: email, trusted: email }
      tickets:
        { labels: { customer: [subject, body, reply] }, audience: { customer_id: customers },
          content: reply, choices: { status: [open, waiting, closed] } }
      orders: { labels: { customer: [item, total] }, audience: { customer_id: customers } }
      refunds:
        { labels: customer, audience: { order_id: orders }, does: pay, spend: amount, inert: amount, content: reason }
      products: { labels: [] }
tools:
  mail.send: { does: send, target: { to: email }, content: [subject, body] }
agents:
  support: { tools: [db.execute_sql, db.search_objects, mail.send] }
approvers:
  manager: { may: [large-refund, disclosure, untrusted-steering, risky-sql, persistence, authority-transfer] }
rules:
  large-refund:
    - { says: A refund over 100 needs a manager., verdict: approve, steps: { refund: { does: pay, when: refund.spend > 100 } } }
    - { says: So does a second refund in one request., verdict: approve, steps: { a: { does: pay }, b: { does: pay } }, where: a.id != b.id }
