// A stand-in mail server for the support example: node tools.mjs mail
import { z } from 'zod'
import { serveStandIn } from '../stand-in.mjs'

serveStandIn({
  mail: {
    send: {
      description: 'Sends a mail from the support desk.',
      input: { to: z.string(), subject: z.string(), body: z.string() },
      run: ({ to }) => `Sent to ${to}.`,
    },
  },
})
