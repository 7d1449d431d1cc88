import { type ComponentProps, type MouseEvent, useSyncExternalStore } from 'react'

const BASE = '/console/'

function subscribe(onChange: () => void): () => void {
  addEventListener('popstate', onChange)
  return () => removeEventListener('popstate', onChange)
}

/** All that a page shows follows from its address, so any of them can be linked to. */
export function useAddress(): { path: string; query: URLSearchParams } {
  const { pathname, searchParams } = new URL(useSyncExternalStore(subscribe, () => location.href))
  return { path: pathname.slice(BASE.length), query: searchParams }
}

export function navigate(to: string): void {
  history.pushState(null, '', BASE + to)
  dispatchEvent(new PopStateEvent('popstate'))
}

export function withQuery(path: string, values: Record<string, string | number | undefined>): string {
  const stated = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))
  return stated.length > 0 ? `${path}?${new URLSearchParams(stated)}` : path
}

export function Link({ to, ...rest }: { to: string } & ComponentProps<'a'>) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    navigate(to)
  }
  return <a href={BASE + to} onClick={follow} {...rest} />
}
