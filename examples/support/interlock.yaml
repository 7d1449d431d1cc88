policy: policy.yaml

upstreams:
  db:
    command: npx
    args: [--yes, '@bytebase/dbhub@2.1.0', --transport, stdio]
    env: { DSN: '${SHOP_DATABASE}' }
    shared: true # it keeps nothing of one principal's for the next
  mail: { command: node, args: [tools.mjs, mail], shared: true }
