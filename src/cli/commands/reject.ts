import type { Command } from 'commander'
import { defineVote } from '../vote.js'

export function define(program: Command): void {
  defineVote(program, 'reject', 'Deny a held call.')
}
