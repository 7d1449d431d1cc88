import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from 'react'
import { useAction } from '../data.js'
import { Failure } from './states.js'

/** Longer than a second click, or a click that was already on its way, takes to land. */
const STEADY_MS = 1200
const WATCH_MS = 100

export interface Choice {
  label: string
  /** `reason` is what was typed into the confirmation, if it has a field. */
  run(reason?: string): Promise<unknown>
  kind?: 'primary' | 'danger'
  /** Asked first, for what is hard to take back. `reason` labels a field, and says where its text goes. */
  confirm?: { question: string; detail: ReactNode; reason?: string }
}

/** A button that takes no click until it has stood still for a moment, so that none meant for another lands on it. */
function SteadyButton({
  onPress,
  isBusy,
  ...rest
}: { onPress(): void; isBusy?: boolean } & ComponentProps<'button'>) {
  const button = useRef<HTMLButtonElement>(null)
  const hasStood = useRef((): boolean => false)
  const [isSteady, setSteady] = useState(false)
  useEffect(() => {
    const placeNow = () => {
      const { x, y } = button.current?.getBoundingClientRect() ?? {}
      return { x, y, scrollY, height: document.documentElement.scrollHeight }
    }
    let [last, movedAt] = [placeNow(), performance.now()]
    hasStood.current = () => {
      const place = placeNow()
      const wasScrolled = place.scrollY !== last.scrollY && place.height === last.height
      if ((place.x !== last.x || place.y !== last.y) && !wasScrolled) movedAt = performance.now()
      last = place
      return performance.now() - movedAt >= STEADY_MS
    }
    const timer = setInterval(() => setSteady(hasStood.current()), WATCH_MS)
    return () => clearInterval(timer)
  }, [])
  return (
    <button
      {...rest}
      ref={button}
      type="button"
      aria-disabled={isBusy || !isSteady}
      // A key press has no count of clicks. It goes to the button with the focus, wherever that has moved.
      onClick={({ detail }) => !isBusy && (detail === 0 || (detail === 1 && hasStood.current())) && onPress()}
    />
  )
}

/** A row of buttons, with the failure of the last that was pressed. Every change that a page makes starts here. */
export function Actions({ about, choices }: { about: string; choices: readonly Choice[] }) {
  const { run, isBusy, error } = useAction()
  const [asking, setAsking] = useState<string>()
  const asked = choices.find(({ label }) => label === asking)
  if (asking && !asked) setAsking(undefined)
  return (
    <>
      <div className="actions">
        {choices.map((choice) => (
          <SteadyButton
            key={`${choice.label}: ${about}`}
            className={choice.kind}
            aria-label={`${choice.label}: ${about}`}
            isBusy={isBusy}
            onPress={() => (choice.confirm ? setAsking(choice.label) : run(() => choice.run()))}
          >
            {choice.label}
          </SteadyButton>
        ))}
      </div>
      {asked && (
        <Confirmation
          choice={asked}
          onClose={() => setAsking(undefined)}
          onConfirm={(reason) => run(() => asked.run(reason))}
        />
      )}
      <Failure error={error} />
    </>
  )
}

function Confirmation(props: { choice: Choice; onClose(): void; onConfirm(reason?: string): void }) {
  const { label, kind = 'primary', confirm } = props.choice
  const dialog = useRef<HTMLDialogElement>(null)
  const [reason, setReason] = useState('')
  const title = useId()
  useEffect(() => dialog.current?.showModal(), [])
  const close = () => dialog.current?.close()
  return (
    <dialog ref={dialog} className="card" aria-labelledby={title} onClose={props.onClose}>
      <h2 id={title}>{confirm?.question}</h2>
      {confirm?.detail}
      {confirm?.reason && (
        <label>
          {confirm.reason}
          <input maxLength={2000} value={reason} onChange={({ target }) => setReason(target.value)} />
        </label>
      )}
      <div className="actions">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <SteadyButton
          className={kind}
          onPress={() => {
            close()
            props.onConfirm(reason || undefined)
          }}
        >
          Confirm: {label.toLowerCase()}
        </SteadyButton>
      </div>
    </dialog>
  )
}
