import type { Json, Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import type { Notes } from '../archive.js'
import type { Call } from '../call.js'
import { COST } from '../effort.js'
import type { Origin, OutcomeRecord } from '../events.js'
import type { Intake } from '../intake.js'
import type { Shelf } from '../projection.js'
import { Needle } from '../values/haystack.js'
import type { Sketch } from '../values/sketch.js'
import type { OriginIndex } from './origins.js'
import {
  charsIn,
  originOf,
  type Source,
  type SourceKind,
  type SourceReader,
  sourcesIn,
  wordsSource,
} from './reader.js'

/** Of each tool, and of the principal, this many of the newest sources vouch. To forget one can cost only a hold. */
const MAX_SOURCES = 1000
const MAX_SKETCH_BYTES = 3_000_000
/** A larger result is sketched when a question first needs it, so that recording it keeps nobody waiting. */
const MAX_CHARS_SKETCHED_AT_ONCE = 200_000
const SHORT_SKETCH_BYTES = 128
const PAGE_BYTES = 64 * 1024
const SOURCE_OVERHEAD_BYTES = 150

type Sketched = Source & { sketch?: Sketch }

type Sketches = NonNullable<OutcomeRecord['sketches']>

export function ifShort(sketches: Sketches): Sketches | undefined {
  const all = Object.values(sketches) as Sketch[]
  return all.length > 0 && all.every(({ length }) => length <= SHORT_SKETCH_BYTES) ? sketches : undefined
}

interface Group extends Pick<Source, 'kind' | 'tool'> {
  /** Oldest first. */
  sources: Sketched[]
}

export type SavedSources = (Pick<Source, 'kind' | 'tool'> & { events: number[]; receipts: number[] })[]

/** The receipts that a stored page of sketches covers: after the first, up to the second. */
type PageSpan = [number, number]

const pagesId = (request: string) => `pages\n${request}`
const pageId = (request: string, [, lastSeq]: PageSpan) => `page\n${request}\n${lastSeq}`
const pagesIn = (notes: Notes | undefined, request: string) =>
  (notes?.get(pagesId(request)) ?? []) as PageSpan[]
const isIn = ([afterSeq, lastSeq]: PageSpan, { receipt }: Source) => receipt > afterSeq && receipt <= lastSeq
const nameOf = ({ kind, receipt }: Source) => `${kind} ${receipt}`

/** A sketch tells which words a result had, so it goes when evidence is erased. Runs inside a transaction. */
export function eraseSketches(notes: Notes, request: string, untilSeq: number): void {
  const pages = pagesIn(notes, request)
  const later = pages.filter(([afterSeq]) => afterSeq >= untilSeq)
  for (const span of pages) if (!later.includes(span)) notes.remove(pageId(request, span))
  if (later.length > 0) notes.put(pagesId(request), later)
  else if (pages.length > 0) notes.remove(pagesId(request))
}

/**
 * The results and messages of one request that can vouch for a value. Each is known by a sketch of its words,
 * which says where to look: the evidence itself then decides. Sketches are saved in pages, as a cache.
 */
export class Sources implements OriginIndex {
  readonly #groups = new Map<string, Group>()
  #unsavedBytes = 0

  constructor(
    private readonly request: string,
    private readonly reader: SourceReader,
    private readonly shelf: Shelf,
    saved: SavedSources = [],
  ) {
    for (const { kind, tool, events, receipts } of saved)
      for (const [at, event] of events.entries())
        this.#add({ kind, tool, event, receipt: receipts[at] as number })
  }

  get saved(): SavedSources {
    return Array.from(this.#groups.values(), ({ kind, tool, sources }) => ({
      ...{ kind, tool },
      events: sources.map(({ event }) => event),
      receipts: sources.map(({ receipt }) => receipt),
    }))
  }

  get bytes(): number {
    let bytes = 0
    for (const { sources } of this.#groups.values())
      for (const { sketch } of sources) bytes += SOURCE_OVERHEAD_BYTES + (sketch?.length ?? 0)
    return bytes
  }

  get hasMuchUnsaved(): boolean {
    return this.#unsavedBytes >= PAGE_BYTES
  }

  addWords(messageSeq: number): void {
    this.#add(wordsSource(messageSeq))
  }

  addResult(call: Call): void {
    for (const source of sourcesIn(call))
      this.#add({ ...source, sketch: call.outcome?.sketches?.[source.kind] })
  }

  /** Sketches a result while it is at hand, before it is added. */
  sketchArrival(call: Call, intake: Intake, result: Json): Sketches {
    const { args } = call.evidence
    const chars = charsIn([result, args])
    const sketches: Sketches = {}
    for (const source of chars > MAX_CHARS_SKETCHED_AT_ONCE ? [] : sourcesIn(call))
      sketches[source.kind] = this.reader.keep(source, intake, args, chars).sketching.finish()
    return sketches
  }

  /** For the result that was just added. */
  addSketches(call: Call, sketches: Sketches): void {
    for (const { kind, sources } of this.#groups.values()) {
      const source = sources.at(-1)
      if (source?.event !== call.id) continue
      source.sketch = sketches[kind]
      this.#unsavedBytes += source.sketch?.length ?? 0
    }
  }

  find(kind: SourceKind, value: Scalar | Target, onlyTool?: string): Origin[] {
    let needle: Needle | undefined
    const origins: Origin[] = []
    for (const group of this.#groups.values()) {
      if (group.kind !== kind || (onlyTool !== undefined && group.tool !== onlyTool)) continue
      needle ??= new Needle(value)
      const source = this.#newest(group, (each, sketch) => this.#holds(each, sketch, needle as Needle))
      if (source) origins.push(originOf(source))
    }
    return origins
  }

  #holds(source: Source, sketch: Sketch, needle: Needle): boolean {
    return needle.mayBeIn(sketch) && this.reader.holds(source, needle)
  }

  /** Brings in every sketch that a search could need. */
  load(): void {
    for (const group of this.#groups.values()) this.#newest(group, () => false)
  }

  words(): readonly Source[] {
    const group = this.#groups.get('trusted')
    if (group) this.#newest(group, () => false)
    return group?.sources.toReversed() ?? []
  }

  /** The sources that vouch follow from history alone, whatever is cached, so that a replay finds the same. */
  #newest({ sources }: Group, accepts: (source: Source, sketch: Sketch) => boolean): Source | undefined {
    let bytes = 0
    for (let at = sources.length - 1; at >= 0; at--) {
      if (bytes >= MAX_SKETCH_BYTES) {
        sources.splice(0, at + 1)
        break
      }
      const source = sources[at] as Sketched
      const sketch = source.sketch ?? this.#sketch(source)
      if (accepts(source, sketch)) return source
      bytes += sketch.length
    }
    return undefined
  }

  #sketch(source: Sketched): Sketch {
    const { effort, archive } = this.shelf
    effort.pause()
    const span = pagesIn(archive.notes, this.request).find((each) => isIn(each, source))
    const page =
      span && (archive.notes?.get(pageId(this.request, span)) as Record<string, string> | undefined)
    if (span && page?.[nameOf(source)] !== undefined) {
      for (const { sources } of this.#groups.values())
        for (const each of sources) if (isIn(span, each)) each.sketch ??= page[nameOf(each)]
      effort.spend(10 * COST.event)
    }
    source.sketch ??= this.reader.haystackOf(source).sketching.finish(effort)
    return source.sketch
  }

  /** Runs inside a transaction. */
  saveSketches(notes: Notes, untilSeq: number): void {
    this.#unsavedBytes = 0
    for (const { sources } of this.#groups.values()) dropPastCap(sources)
    const all = [...this.#groups.values()].flatMap(({ sources }) => sources)
    const pages = pagesIn(notes, this.request)
    const span: PageSpan = [pages.at(-1)?.[1] ?? 0, untilSeq]
    const fresh = all.filter((source) => source.sketch !== undefined && isIn(span, source))
    if (fresh.length === 0) return
    notes.put(
      pageId(this.request, span),
      Object.fromEntries(fresh.map((each) => [nameOf(each), each.sketch])),
    )
    const isUsed = (page: PageSpan) => all.some((source) => isIn(page, source))
    for (const page of pages) if (!isUsed(page)) notes.remove(pageId(this.request, page))
    notes.put(pagesId(this.request), [...pages.filter(isUsed), span])
  }

  #add(source: Sketched): void {
    const { kind, tool } = source
    const name = tool === undefined ? kind : `${kind} ${tool}`
    const group = this.#groups.get(name) ?? { kind, tool, sources: [] }
    this.#groups.set(name, group)
    if (group.sources.push(source) > MAX_SOURCES) group.sources.shift()
  }
}

/** Drops the sources that are past the cap by the sizes that are known so far. */
function dropPastCap(sources: Sketched[]): void {
  let bytes = 0
  let at = sources.length
  while (at > 0 && bytes < MAX_SKETCH_BYTES) bytes += sources[--at]?.sketch?.length ?? 0
  sources.splice(0, at)
}
