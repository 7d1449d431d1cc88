import type { Command } from 'commander'
import { defineVote } from '../vote.js'

export function define(program: Command): void {
  defineVote(program, 'approve', 'Let a held call run, once.')
}
