import { z } from 'zod'
import { possiblePaths } from '../../contracts/possible-paths.js'
import { identifier, listOf, text } from '../../policy/format/common.js'
import { namesIn, templateProblem } from '../../upstreams/commands/template.js'
import { scalar, timeout } from './values.js'

const MIB = 1024 * 1024

function isPattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'))
  } catch {
    return false
  }
}

const KEYS_BY_TYPE = {
  string: ['pattern', 'enum'],
  path: ['pattern'],
  integer: ['min', 'max'],
  flag: ['flag'],
}

const argument = z
  .strictObject({
    type: z.enum(['string', 'integer', 'path', 'flag']).default('string'),
    description: text.optional().describe('What the agent is told.'),
    optional: z.boolean().default(false),
    list: z.boolean().default(false).describe('Whether it takes several values.'),
    pattern: text
      .refine(isPattern, 'this is not a regular expression')
      .optional()
      .describe('What a whole value must match.'),
    enum: listOf(
      scalar.refine((value) => /^[^-]/.test(value), 'a value cannot be empty or start with "-"; use a flag'),
      1,
    )
      .optional()
      .describe('The values that it may have.'),
    min: z.int().min(0, 'a negative number would be read as an option').optional(),
    max: z.int().min(0).optional(),
    flag: text.optional().describe('What a flag adds when it is true, such as --all.'),
  })
  .superRefine((written, context) => {
    const { type } = written
    for (const key of ['pattern', 'enum', 'min', 'max', 'flag'] as const) {
      if (written[key] !== undefined && !KEYS_BY_TYPE[type].includes(key))
        context.addIssue({ code: 'custom', path: [key], message: `the type "${type}" takes no "${key}"` })
    }
    if (type === 'flag' && (!written.flag || written.list))
      context.addIssue('a flag needs "flag", such as --all, and is no list')
  })

const command = z
  .strictObject({
    description: text.optional().describe('What the agent is told.'),
    run: z
      .array(z.union([scalar, z.array(scalar).min(1)]))
      .min(1, 'name the program')
      .describe(
        'The program and its words. "{name}" is an argument; words in an inner list appear together.',
      ),
    args: z.record(identifier, argument).default({}),
    stdin: identifier.optional().describe('The argument that is written to standard input.'),
    timeout: timeout.optional().describe("Default: the upstream's."),
    maxOutputBytes: z
      .int()
      .min(1)
      .max(16 * MIB)
      .default(MIB)
      .describe('A command that writes more is ended.'),
  })
  .superRefine(({ run: [program, ...words], args, stdin }, context) => {
    const report = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message })
    if (typeof program !== 'string' || namesIn(program.replaceAll('${', '')).length > 0)
      report(['run'], 'The program is one word, and no argument can choose it')
    if (words.flat().some((word) => word.includes('${')))
      report(['run'], 'Only the program is filled in from the environment. Give a secret under "env"')
    const problem = templateProblem({ groups: words.map((word) => [word].flat()), args, stdin })
    if (problem) report(['run'], problem)
    // The monitor guards Interlock's own files by these names, whatever the contract says.
    for (const [name, { type }] of Object.entries(args)) {
      if (type === 'path' && possiblePaths('x', name).length === 0)
        report(
          ['args', name],
          'End the name of a path in "path", "file", "dir", "folder", "source" or "destination"',
        )
    }
  })

export const commandsFormat = z.record(
  z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'Use up to 64 letters, digits, "-" and "_".'),
  command,
)
