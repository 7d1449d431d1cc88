import { useEffect, useRef } from 'react'
import { signOut } from './api.js'
import { useAction } from './data.js'
import { SECTIONS, type Status } from './pages.js'
import { Empty, Failure, Heading } from './parts/states.js'
import { Link, useAddress } from './router.js'

export function Shell({ status }: { status: Status }) {
  const { path } = useAddress()
  const [first, id] = path.split('/')
  const current = SECTIONS.find((section) => first === (id ? section.item?.path : section.path))
  const title = (id ? current?.item?.title : current?.title) ?? 'Not found'
  const leave = useAction()
  const main = useRef<HTMLElement>(null)
  const shownPath = useRef(path)

  const { decisions } = status.waiting
  useEffect(() => {
    document.title = `${decisions > 0 ? `(${decisions}) ` : ''}${title} · Interlock`
  }, [title, decisions])
  useEffect(() => {
    document.querySelector('nav [aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'center' })
    if (shownPath.current === path) return
    shownPath.current = path
    main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [path])

  return (
    <div className="shell">
      <header className="side">
        <button type="button" className="skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <span className="brand">Interlock</span>
        <nav aria-label="Pages">
          {SECTIONS.filter(({ isShared }) => status.speaksForAll || !isShared).map((section) => {
            const count = section.waiting ? status.waiting[section.waiting] : 0
            return (
              <Link
                key={section.path}
                to={section.path}
                aria-current={section === current ? 'page' : undefined}
              >
                {section.title} {count > 0 && <span className="count">{count}</span>}
              </Link>
            )
          })}
        </nav>
        <div className="who">
          <span title={`Tenant: ${status.tenant}`}>{status.name}</span>
          <button type="button" className="plain" onClick={() => leave.run(signOut)}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Failure error={leave.error} />
        {id ? current?.item && <current.item.Page key={id} id={id} /> : current && <current.Page />}
        {!current && (
          <>
            <Heading title={title} />
            <Empty title="There is no such page">
              <Link to="">Go to the approvals</Link>
            </Empty>
          </>
        )}
      </main>
    </div>
  )
}
