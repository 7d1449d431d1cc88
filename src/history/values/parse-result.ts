import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import { parseBlockYaml } from './block-yaml.js'
import { parsePythonRepr } from './python-repr.js'

const MAX_PARSED_CHARS = 4 * 1024 * 1024

/** Each format has a cheap test, so that prose does not pay for failed attempts. */
const FORMATS: readonly [looksLike: RegExp, parse: (text: string) => Json][] = [
  [/^\s*(?:[[{"]|(?:-?\d+(?:\.\d+)?|true|false|null)\s*$)/, parseJson],
  [/^\s*(?:[[{]|\((?=[^\n]*,)|(?:None|True|False)\s*$)/, (text) => parsePythonRepr(text.trim())],
  // One line with a colon is more likely a sentence, such as `Error: not found`, unless its key is a field's name.
  [/^(?:---\r?\n|-\s|[a-z_]\w*: |(?=[^\n]{1,256}:\s)[^\n]*\n+[^\n])/, parseBlockYaml],
]

/** JSON, Python `repr` or block YAML as a value, and otherwise the text itself. */
export function parseResultText(text: string): Json {
  if (text.length > MAX_PARSED_CHARS) return text
  for (const [looksLike, parse] of FORMATS) {
    try {
      if (looksLike.test(text)) return parse(text)
    } catch {
      // Not this format. Left as one string, the text has no fields to be trusted.
    }
  }
  return text
}

function blockValue(block: Json): Json {
  const isText = isJsonObject(block) && block.type === 'text'
  return isText && typeof block.text === 'string' ? parseResultText(block.text) : block
}

/** Every part of an MCP tool result that reaches the agent: its content, then its structured content. */
export function resultViews({ content, structuredContent }: JsonObject): Json[] {
  const blocks = (Array.isArray(content) ? content : content == null ? [] : [content]).map(blockValue)
  const views = blocks.length > 1 ? [blocks] : blocks
  return structuredContent === undefined ? views : [...views, structuredContent]
}

/** What an MCP tool result says: its one block, a list of its blocks, or else its structured content. */
export function resultValue(result: JsonObject): Json {
  return resultViews(result)[0] ?? null
}
