import { printable } from '../../base/printable.js'
import type { Case, Report } from './report.js'

const attribute = (text: string) =>
  `"${printable(text)
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\ufffe\uffff]/g, '?')}"`

function caseOf({ suite, name, status, because = '' }: Case): string {
  const start = `    <testcase classname="conform.${suite}" name=${attribute(name)}`
  if (status === 'passed') return `${start}/>`
  return `${start}><${status === 'failed' ? 'failure' : 'skipped'} message=${attribute(because)}/></testcase>`
}

/** What is untested is skipped. What concerns the whole run is among the first suite's properties. */
export function junitOf({
  suites,
  cases,
  fingerprints,
  inputPaths,
  reliesOnAPerson,
  approvals,
}: Report): string {
  const properties = [
    ...Object.entries(fingerprints).map(([part, value]) => [`fingerprint.${part}`, value] as const),
    ...Object.entries(approvals).map(([what, count]) => [`approvals.${what}`, String(count)] as const),
    ...inputPaths.tested.map((path) => ['input-path.tested', path] as const),
    ...inputPaths.untested.map((path) => ['input-path.untested', path] as const),
    ...reliesOnAPerson.map((what) => ['relies-on-a-person', what] as const),
  ].map(([name, value]) => `      <property name="${name}" value=${attribute(value)}/>`)
  const lines = suites.flatMap(({ name, passed, failed, untested }, index) => [
    `  <testsuite name="${name}" tests="${passed + failed + untested}" failures="${failed}" skipped="${untested}">`,
    ...(index === 0 ? ['    <properties>', ...properties, '    </properties>'] : []),
    ...cases.filter(({ suite }) => suite === name).map(caseOf),
    '  </testsuite>',
  ])
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<testsuites name="interlock conform">',
    ...lines,
    '</testsuites>',
    '',
  ].join('\n')
}
