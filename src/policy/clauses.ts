import { parseProgram } from '../datalog/parse.js'
import type { Clause } from '../datalog/syntax.js'
import { compileDatalogExpression } from './cel/datalog.js'
import type { Scope } from './cel/formulas.js'
import type { Document, Reader } from './documents.js'
import { Inspector, subjectOf } from './inspect.js'
import { problemIn } from './problem.js'
import type { RuleContext } from './steps.js'

/** Parses the policy's Datalog files. Whether the clauses make a sound program is checked when it is compiled. */
export function readClauses(
  main: Document,
  reader: Reader,
  { vocabulary, contracts }: RuleContext,
): Clause[] {
  const inspector = new Inspector(vocabulary, main)
  const anyCall = subjectOf([...contracts.keys()], contracts)
  const scope: Omit<Scope, 'variables'> = {
    compiler: vocabulary.compiler,
    inspect: (reference, report) => inspector.call(reference, anyCall, report),
  }
  return (main.written.datalog ?? []).flatMap((file, index) => {
    const text = reader.read(file)
    if (text === undefined) {
      main.site
        .at('datalog', index)
        .error(`The file "${file}" cannot be read`, "A path starts from the policy's folder.")
      return []
    }
    const { clauses, mistakes } = parseProgram(file, text, (cel, span) =>
      compileDatalogExpression(cel, span, scope),
    )
    for (const { span, message, help } of mistakes)
      reader.problems.push(problemIn(file, text, span?.start ?? 0, message, help))
    return clauses
  })
}
