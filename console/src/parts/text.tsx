import { useState } from 'react'
import { piecesOf, spelledOut } from '../../../src/base/printable.js'
import { counted } from '../../../src/base/wording.js'

const FOLDED_LENGTH = 600
const FOLDED_LINES = 10
const UNFOLD_LENGTH = 50_000

/** Anyone's text, as text. In a block, line breaks and tabs stand for themselves. */
export function Text({ children, isBlock }: { children: string; isBlock?: boolean }) {
  const pieces = piecesOf(children).map(({ text, deceives }, index) =>
    !deceives || (isBlock && '\n\t'.includes(text)) ? (
      text
    ) : (
      <span
        // biome-ignore lint/suspicious/noArrayIndexKey: a piece is known by its place
        key={index}
        className="deceives"
        title={deceives === 'hidden' ? 'A hidden character' : 'A look-alike character'}
      >
        {deceives === 'look-alike' && text}
        <small>{spelledOut(text)}</small>
      </span>
    ),
  )
  return <bdi dir="ltr">{pieces}</bdi>
}

/** Long text, which says how much of it is not in view. */
export function Folded({ children: text, className = '' }: { children: string; className?: string }) {
  const foldedLength = text.slice(0, FOLDED_LENGTH).split('\n', FOLDED_LINES).join('\n').length
  const [unfolded, setUnfolded] = useState(0)
  const shown = text.slice(0, foldedLength + unfolded)
  const left = text.length - shown.length
  return (
    <div className={`folded ${className}`}>
      <Text isBlock>{shown}</Text>
      {foldedLength < text.length && (
        <button
          type="button"
          className="plain"
          onClick={() => setUnfolded(left > 0 ? unfolded + UNFOLD_LENGTH : 0)}
        >
          {left > 0 ? `Show more (${counted(left, 'character')} folded)` : 'Fold'}
        </button>
      )}
    </div>
  )
}

const LINE_KINDS: Record<string, string> = { '+': 'added', '-': 'removed' }

export function Differences({ lines }: { lines: readonly string[] }) {
  return (
    <div className="code differences">
      {lines.map((line, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a line is known by its place
        <div key={index} className={LINE_KINDS[line.charAt(0)]}>
          <Text isBlock>{`${line.charAt(0)} ${line.slice(1)}`}</Text>
        </div>
      ))}
    </div>
  )
}
