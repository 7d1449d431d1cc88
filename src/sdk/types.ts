import type { Json, JsonObject } from '../base/json.js'

/** Such as `"45s"`, `"10m"` or `"12h"`. */
export type Duration = `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`

/** A call's arguments. Write a number that a double would round as an `ExactNumber`. */
export type Arguments = { [name: string]: Json | undefined }

export interface Allowance {
  per?: 'task' | 'request' | 'principal'
  within?: Duration
  calls?: number
  retries?: number
  spend?: number | string
  runtime?: Duration
  /** Such as `"10/m"`. */
  rate?: string
}

export interface ArgumentLimit {
  values?: (string | number | boolean)[]
  max?: number | string
  under?: string[]
}

/** What a task may do. It can only be less than what the policy gives its agent. */
export interface Narrowing {
  agent: string
  tools?: string[]
  /** By tool, then by argument. */
  limits?: Record<string, Record<string, ArgumentLimit>>
  budget?: Allowance | Allowance[]
  /** How long each of its tokens lasts. */
  ttl?: Duration
}

export interface Opening extends Narrowing {
  /** The person or system that the work is for. */
  principal: string
  tenant?: string
  /** Joins this request, and does not start a new one. */
  request?: string
  /** The principal's own words. A value that stands in them has a trusted origin. */
  goal?: string
  /** `untrusted` when outside content, such as a mail, set the work off. */
  trigger?: 'trusted' | 'untrusted'
  /** Gives the task a context of its own, which it leaves only by its answer. */
  isolated?: boolean
  /** A closed JSON Schema for an isolated task's answer. An answer that fits brings no taint. */
  answer?: Record<string, Json>
  /** A signed plan. */
  plan?: string
}

export interface Tool {
  /** As the policy names it, such as `mail.send`. */
  tool: string
  /** A name that every model accepts, such as `mail__send`. */
  name: string
  /** Whether the agent runs it itself, under `Task.guard`. */
  local: boolean
  description?: string
  inputSchema?: JsonObject
}

export interface CallOptions {
  /** How long to wait for an approver before throwing `HeldError`. Default: the deployment's `holds.wait`. */
  wait?: Duration
  /** Calls with the same key are one call: a repeat gets the first one's result. */
  key?: string
  /** Leaves the call. A held call then never starts; a running one may still finish. */
  signal?: AbortSignal
}

export interface CallResult {
  /** The result's text blocks, joined. */
  text: string
  /** Whether the tool itself says that it failed. */
  isError: boolean
  /** The whole MCP tool result. */
  result: JsonObject
  receipt: number
  /** The earlier call whose result this is. Nothing ran this time. */
  repeats?: number
}

export interface HoldStatus {
  hold: string
  /** After `void`, what the approver saw is out of date, and resuming makes a new hold. */
  state: 'pending' | 'approved' | 'rejected' | 'expired' | 'used' | 'void' | 'cancelled'
  tool: string
  rules: string[]
  expiresAt: string
  /** Where an approver decides it. */
  link?: string
}

/** One agent's work in one request. */
export interface Task {
  readonly id: string
  readonly request: string
  /** The current scope token, to hand to another process or to an MCP client. */
  readonly token: string

  /** The tools in scope. */
  tools(): Promise<Tool[]>
  /** Calls an upstream's tool. It throws unless the tool answered. */
  call(tool: string, args?: Arguments, options?: CallOptions): Promise<CallResult>
  /**
   * Wraps the function of a `local: true` tool. It runs only when permitted, with the arguments that were judged,
   * and what it returns or throws is recorded. After a hold, call it again with the same arguments.
   */
  guard<Args extends Arguments, Result>(
    tool: string,
    run: (args: Args) => Result | Promise<Result>,
  ): (args: Args, options?: CallOptions) => Promise<Result>
  /** Resolves when the hold is no longer pending, or with `wait`, when that time (at most 10m) is up. */
  waitForHold(hold: string, options?: Omit<CallOptions, 'key'>): Promise<HoldStatus>
  /** Asks for a held call to an upstream again. It is decided again, and runs if it was approved. */
  resume(hold: string, options?: CallOptions): Promise<CallResult>
  /** Starts a task for another agent, within this one's authority. */
  delegate(narrowing: Narrowing & { message?: string }): Promise<Task>
  /** Records that another task of the request is told this. Delivering it is up to the caller. */
  message(to: Task | string, text: string): Promise<{ receipt: number }>
  /** Gives an isolated task's one answer. */
  answer(answer: Json): Promise<{ clean: boolean }>
}

/** Trusted code that starts work. Keep it, and its secret, out of the agent's reach. */
export interface Launcher {
  /** Opens a task, in a new request unless one is named. Its token is renewed as it expires. */
  open(opening: Opening): Promise<Task>
  /** Issues a new token for a task. Its history and budget carry on. */
  refresh(task: Task | string, options?: { ttl?: Duration }): Promise<Task>
  /** Reads an isolated task's answer. `clean` says whether it fitted the closed schema. */
  collect(task: Task | string): Promise<{ answer: Json; clean: boolean }>
  /** Stops a task or a whole request. No call under it starts after this resolves. */
  stop(what: { task: string } | { request: string }, reason?: string): Promise<void>
}
