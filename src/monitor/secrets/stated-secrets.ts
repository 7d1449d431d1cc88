import { type JsonObject, scalarsIn } from '../../base/json.js'
import { DIGEST } from '../../contracts/secrets.js'
import type { Message } from '../../history/message.js'
import type { Parts } from '../parts.js'
import { secretsStatedIn } from './secret-values.js'

const MAX_TRIED_VALUES = 256
const EVERY_DIGEST = new RegExp(DIGEST, 'g')

const digestsByMessage = new WeakMap<Message, readonly string[]>()

function digestsIn({ ledger }: Parts, message: Message): readonly string[] {
  let digests = digestsByMessage.get(message)
  if (!digests) {
    digests = ledger.history.evidence.messageText(message.id)?.match(EVERY_DIGEST) ?? []
    digestsByMessage.set(message, digests)
  }
  return digests
}

/**
 * Knows again, by their digests, the secrets in the arguments that the principal stated on another node, before
 * a restart, or before the request began. They would lose their origin otherwise. Runs inside a transaction.
 */
export function relearnStated(parts: Parts, request: string, args: JsonObject): void {
  const digests = parts.ledger.history.request(request).lastWords.flatMap((words) => digestsIn(parts, words))
  if (digests.length === 0) return
  const { digestOf } = parts.secrets.maskFor(request)
  const texts = scalarsIn(args).slice(0, MAX_TRIED_VALUES).map(String)
  const tried = [...texts, ...texts.flatMap(secretsStatedIn).slice(0, MAX_TRIED_VALUES)]
  parts.secrets.learn(
    request,
    tried.filter((value) => digests.includes(digestOf(value))),
  )
}
