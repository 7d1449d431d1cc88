import type { ASTNode } from '@marcbachmann/cel-js'

/** A named member, or with no name, any item of a list or any key of a map. */
export interface Access {
  name?: string
  offset: number
}

export type Literal = Extract<ASTNode, { op: 'value' }>
export type MethodCall = Extract<ASTNode, { op: 'rcall' }>

/** A read of a variable, such as `send.args.to[0]`. */
export interface Reference {
  variable: string
  offset: number
  path: readonly Access[]
  /** A literal that the value is compared with. */
  literal?: Literal
  /** Whether that comparison is by order, not equality. */
  isOrdered?: boolean
}

/** The variables that macros introduce, each with what it stands for when that is known. */
type Bindings = ReadonlyMap<string, Reference | undefined>

const COMPREHENSIONS = new Set(['all', 'exists', 'exists_one', 'map', 'filter'])
const ORDERINGS = new Set(['<', '<=', '>', '>='])
const MAPS = new Set(['args', 'facts', 'values'])

function extend(base: Reference | undefined, offset: number, name?: string): Reference | undefined {
  return base && { ...base, path: [...base.path, { name, offset }] }
}

function resolve(node: ASTNode, bindings: Bindings): Reference | undefined {
  switch (node.op) {
    case 'id':
      return bindings.has(node.args)
        ? bindings.get(node.args)
        : { variable: node.args, offset: node.start, path: [] }
    case '.':
    case '.?':
      return extend(resolve(node.args[0], bindings), node.end - node.args[1].length, node.args[1])
    case '[]':
    case '[?]':
      return extend(resolve(node.args[0], bindings), node.args[1].start, textOf(node.args[1]))
    case 'rcall':
      return ['value', 'orValue'].includes(node.args[0]) ? resolve(node.args[1], bindings) : undefined
    default:
      return undefined
  }
}

export function textOf(node: ASTNode): string | undefined {
  return node.op === 'value' && typeof node.args === 'string' ? node.args : undefined
}

function childrenOf(node: ASTNode): ASTNode[] {
  if (node.op === 'value') return []
  return ([node.args] as unknown[]).flat(2).filter((part) => typeof part === 'object') as ASTNode[]
}

/** What comparing one side with the other says about the first. */
function comparisons(
  operator: string,
  side: Reference | undefined,
  other: ASTNode,
  isLeft: boolean,
): Reference[] {
  if (!side) return []
  const item = extend(side, other.start) as Reference
  if (other.op === 'list') {
    const subject = operator === 'in' && isLeft ? side : item
    if (operator === 'in' && !isLeft) return []
    return other.args.flatMap((literal) => (literal.op === 'value' ? [{ ...subject, literal }] : []))
  }
  if (other.op !== 'value') return []
  if (operator !== 'in') return [{ ...side, literal: other, isOrdered: ORDERINGS.has(operator) }]
  const isKey = side.path.length <= 1 && MAPS.has(side.path[0]?.name ?? side.variable)
  if (side.variable === 'values' && side.path.length > 0) return []
  return [isKey ? (extend(side, other.start, textOf(other)) as Reference) : { ...item, literal: other }]
}

/** Everything that an expression reads, and every method that it calls. */
export function survey(root: ASTNode): { references: Reference[]; methods: MethodCall[] } {
  const references: Reference[] = []
  const methods: MethodCall[] = []

  function visitMacro(
    [name, receiver, [variable, ...rest]]: MethodCall['args'],
    bindings: Bindings,
  ): boolean {
    if (variable?.op !== 'id' || !rest[0]) return false
    const isBind = name === 'bind' && receiver.op === 'id' && receiver.args === 'cel'
    if (!isBind && !COMPREHENSIONS.has(name)) return false
    const source = isBind ? rest[0] : receiver
    visit(source, bindings)
    const meaning = isBind ? resolve(source, bindings) : extend(resolve(source, bindings), variable.start)
    const inner = new Map(bindings).set(variable.args, meaning)
    for (const body of rest.slice(Number(isBind))) visit(body, inner)
    return true
  }

  function visit(node: ASTNode, bindings: Bindings, isPrefix = false): void {
    const reference = resolve(node, bindings)
    if (reference && !isPrefix) references.push(reference)
    if (node.op === 'rcall') {
      methods.push(node)
      if (visitMacro(node.args, bindings)) return
    }
    const children = childrenOf(node)
    const [left, right] = children
    if (left && right && (['==', '!=', 'in'].includes(node.op) || ORDERINGS.has(node.op))) {
      references.push(...comparisons(node.op, resolve(left, bindings), right, true))
      references.push(...comparisons(node.op, resolve(right, bindings), left, false))
    }
    for (const child of children) visit(child, bindings, reference !== undefined && child === left)
  }

  visit(root, new Map())
  return { references, methods }
}
