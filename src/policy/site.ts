import { suggest } from '../base/suggest.js'
import type { Span } from '../datalog/syntax.js'
import type { Problem } from './problem.js'
import type { Pointer } from './yaml/positions.js'
import type { YamlFile } from './yaml-file.js'

export interface Names {
  has(name: string): boolean
  keys(): Iterable<string>
}

interface Source {
  name: string
  yaml: YamlFile<unknown>
  problems: Problem[]
}

/** A place in a policy file, at which problems can be reported. */
export class Site {
  constructor(
    private readonly source: Source,
    private readonly path: readonly PropertyKey[] = [],
  ) {}

  at(...parts: PropertyKey[]): Site {
    return new Site(this.source, [...this.path, ...parts])
  }

  error(message: string, help?: string, pointer?: Pointer): void {
    this.source.problems.push(this.source.yaml.problemAt(this.path, message, help, pointer))
  }

  warn(message: string, help?: string): void {
    this.source.problems.push({
      ...this.source.yaml.problemAt(this.path, message, help),
      severity: 'warning',
    })
  }

  /** Whether the name is known. It is an error if not. */
  expect(kind: string, name: string, known: Names, pointer?: Pointer): boolean {
    if (known.has(name)) return true
    this.error(`Unknown ${kind} "${name}"`, suggest(name, known.keys()), pointer)
    return false
  }

  /** Whether all the names in the list at this site are known. */
  expectAll(kind: string, names: readonly string[] | undefined, known: Names): boolean {
    return (names ?? []).filter((name, index) => !this.at(index).expect(kind, name, known)).length === 0
  }

  spanOf(text: string): Span {
    const start = this.source.yaml.offsetAt(this.path, { offset: 0 })
    return { file: this.source.name, start, end: start + text.length }
  }
}
