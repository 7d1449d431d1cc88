import { hash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { canonicalJson } from '../../src/base/json.js'
import { Frontier, hashLeaf, Prover } from '../../src/receipts/merkle.js'
import { canonicalize } from '../../src/verify/receipt.js'
import { leafHash, provesConsistency, provesInclusion, Tree } from '../../src/verify/tree.js'
import { needsTestData } from '../support/needs.js'

function casesIn(context, kind) {
  const folder = needsTestData(context, `vectors/rfc6962/${kind}`)
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.json'))
  expect(names.length).toBeGreaterThan(50)
  return names.map((name) => ({ name, ...JSON.parse(readFileSync(join(folder, name), 'utf8')) }))
}

/** The leaves that the published proofs are about. */
const LEAVES = [
  '',
  '00',
  '10',
  '2021',
  '3031',
  '40414243',
  '5051525354555657',
  '606162636465666768696a6b6c6d6e6f',
].map((hex) => Buffer.from(hex, 'hex').toString())

function written(leaves, prover) {
  const tree = new Frontier()
  for (const leaf of leaves.map(hashLeaf)) {
    tree.add(leaf)
    prover?.add(leaf)
  }
  return { root: tree.root().toString('base64'), proof: prover?.hashes() }
}

test('the writer and the verifier write RFC 8785', (context) => {
  const folder = needsTestData(context, 'vectors/rfc8785')
  const names = readdirSync(join(folder, 'input'))
  expect(names).not.toEqual([])
  for (const name of names) {
    const value = JSON.parse(readFileSync(join(folder, 'input', name), 'utf8'))
    const expected = readFileSync(join(folder, 'output', name), 'utf8')
    expect([canonicalJson(value), canonicalize(value)], name).toEqual([expected, expected])
  }
})

test('RFC 6962 inclusion proofs', (context) => {
  for (const { name, leafIdx, treeSize, root, leafHash, proof, wantErr } of casesIn(context, 'inclusion')) {
    expect(provesInclusion(leafHash, leafIdx, { size: treeSize, root }, proof ?? []), name).toBe(!wantErr)
    if (/^\d.happy-path/.test(name))
      expect(written(LEAVES.slice(0, treeSize), Prover.inclusion(leafIdx, treeSize)), name).toEqual({
        root,
        proof: proof ?? [],
      })
  }
})

test('RFC 6962 consistency proofs', (context) => {
  for (const { name, size1, size2, root1, root2, proof, wantErr } of casesIn(context, 'consistency')) {
    expect(
      provesConsistency({ size: size1, root: root1 }, { size: size2, root: root2 }, proof ?? []),
      name,
    ).toBe(!wantErr)
    if (/^\d.happy-path/.test(name))
      expect(written(LEAVES.slice(0, size2), Prover.consistency(size1, size2)), name).toEqual({
        root: root2,
        proof: proof ?? [],
      })
  }
})

test('the writer and the verifier agree on every tree and proof of up to 35 leaves', () => {
  const leaves = []
  const roots = []
  const tree = new Tree()
  for (let size = 1; size <= 35; size++) {
    leaves.push(`é${size}`)
    tree.append(leafHash(leaves.at(-1)))
    const { root } = written(leaves)
    expect(tree.root()).toBe(root)
    roots.push(root)
    for (const [index, leaf] of leaves.entries()) {
      const inclusion = written(leaves, Prover.inclusion(index, size)).proof
      expect(provesInclusion(leafHash(leaf), index, { size, root }, inclusion)).toBe(true)
      const consistency = written(leaves, Prover.consistency(index + 1, size)).proof
      expect(provesConsistency({ size: index + 1, root: roots[index] }, { size, root }, consistency)).toBe(
        true,
      )
    }
  }
  expect(written([]).root).toBe(hash('sha256', '', 'base64'))
})
