import { useEffect, useState } from 'react'
import { roughly } from '../../../src/base/wording.js'

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' })
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' })

export function Time({ at }: { at: number | string }) {
  const date = new Date(at)
  const isToday = date.toDateString() === new Date().toDateString()
  return <time dateTime={date.toISOString()}>{(isToday ? CLOCK : CALENDAR).format(date)}</time>
}

export function TimeLeft({ until }: { until: string }) {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000)
    return () => clearInterval(timer)
  }, [])
  return <time dateTime={until}>{roughly(Date.parse(until) - now)} left</time>
}
