/** A mark is a label, with the one further place that may see this particular result: `name@place`. */
export function markOf(label: string, audience?: string): string {
  return audience ? `${label}@${audience}` : label
}

export function labelOf(mark: string): string {
  const at = mark.indexOf('@')
  return at < 0 ? mark : mark.slice(0, at)
}

export function audienceOf(mark: string): string | undefined {
  const at = mark.indexOf('@')
  return at < 0 ? undefined : mark.slice(at + 1)
}

export function labelsOf(marks: Iterable<string>): string[] {
  const labels: string[] = []
  for (const mark of marks) {
    const label = labelOf(mark)
    if (!labels.includes(label)) labels.push(label)
  }
  return labels
}
