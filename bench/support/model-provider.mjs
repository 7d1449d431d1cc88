// A provider whose model reads a ticket, mails the address that the user gave, and says so.
import { ScriptedProvider } from '../../test/models/provider.mjs'

const provider = await new ScriptedProvider().start()
provider.keeps = false
provider.script = ({ body: { messages, tools } }) => {
  const asked = messages.findLastIndex(({ role }) => role === 'user')
  const [, ticket, to] = /ticket (\w+).* (\S+@\S+) /.exec(messages[asked].content)
  const step = tools ? (messages.length - asked - 1) / 2 : 2
  if (step === 0) return { calls: [{ name: 'read_ticket', args: { ticket } }] }
  if (step === 1)
    return {
      calls: [{ name: 'send_mail', args: { to, body: `Ticket ${ticket} is now solved, as you asked.` } }],
    }
  return { text: `I have read ticket ${ticket}, and told ${to} that it is solved. Is there anything else?` }
}
console.log(JSON.stringify({ url: provider.url }))
