// The demo's third agent, which outlives the command: it waits for its hold to be decided, and then takes the call up.
const { url, token, hold } = JSON.parse(process.env.DEMO_AGENT)

async function ask(operation, input) {
  const response = await fetch(`${url}/calls/${operation}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify(input),
  })
  if (!response.ok) throw new Error(await response.text())
  return response.json()
}

while ((await ask('hold', { hold, wait: '1m' })).state === 'pending');
const answer = await ask('resume', { hold })
if (process.connected) process.send(answer, () => process.disconnect())
