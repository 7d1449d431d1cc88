// Headers can carry as much as a body. Those that every client sends are given fixed values, and the rest are judged.

const TYPE =
  /^(?:\*\/\*|text\/(?:html|plain|markdown)|application\/(?:json|xml|vnd\.github(?:\.v3|\.raw)?\+json))$/
const CLIENT =
  /^(?:(curl|Wget|node|undici|Python-urllib|python-requests|(?:Go|Java)-http-client)\b|Mozilla\/5\.0$)/i
/** Only the first choice is kept, without its region. */
const LANGUAGE =
  /^(?:ar|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|id|it|ja|ko|nb|nl|pl|pt|ro|ru|sv|th|tr|uk|vi|zh)(?=$|[-,;])/
/** A read does without these. */
const NEEDLESS = /^(?:accept-(?:encoding|language)|sec-fetch-mode)$/

function fixedValue(name: string, value: string): string | undefined {
  if (name === 'accept' || name === 'content-type') return TYPE.exec(value.toLowerCase())?.[0]
  if (name === 'accept-language') return LANGUAGE.exec(value.toLowerCase())?.[0]
  const client = name === 'user-agent' ? CLIENT.exec(value) : null
  return client ? (client[1] ? `${client[1].toLowerCase()}/1.0` : 'Mozilla/5.0') : undefined
}

/** `plain` is what a read is sent with if nothing is `unusual`. */
export function sortHeaders(headers: Record<string, string>) {
  const plain: Record<string, string> = {}
  const unusual: string[] = []
  for (const name of Object.keys(headers).sort()) {
    const value = fixedValue(name, headers[name] as string)
    if (value) plain[name] = value
    else if (!NEEDLESS.test(name)) unusual.push(name)
  }
  return { plain, unusual }
}
