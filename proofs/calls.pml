/*
 * One payment that needs approval, tried again and again by two callers at once, while an approver approves,
 * an operator stops the agent, a person reconciles, and the gateway crashes. It follows src/monitor/monitor.ts.
 * The callers never mean a second payment: each tries until it is told the result.
 *
 * The environment variable FAULT breaks one step on purpose, and the check must then fail.
 */
#define CALLERS 2
#define CRASHES 2
#define APPROVALS 3

#define ACTS_BEFORE_COMMIT 1
#define REUSES_APPROVAL 2
#define SKIPS_LAST_STOP_CHECK 3
#define RETRIES_UNKNOWN 4
#define FORGETS_RUNNING_CALLS 5

mtype = { none, pending, approved, running, unknown, done, idle, decided, committed, dispatched };

/* What the store holds, as the open transaction sees it and as the disk has it. */
typedef Store { mtype hold = none; mtype attempt = none; bool stopped; byte permits };
Store live, disk;

mtype caller[CALLERS] = idle;
byte fault, crashes, approvals, dispatches, payments;
bool stopReturned;

inline copy(from, to) {
  to.hold = from.hold; to.attempt = from.attempt; to.stopped = from.stopped; to.permits = from.permits
}

inline commit() {
  copy(live, disk);
  caller[0] = (caller[0] == decided -> committed : caller[0]);
  caller[1] = (caller[1] == decided -> committed : caller[1]);
  stopReturned = disk.stopped
}

proctype Caller(byte me) {
end:
  do
  :: d_step { caller[me] == idle && !live.stopped && (live.attempt == none || (live.attempt == unknown && fault == RETRIES_UNKNOWN)) ->
       if
       :: live.hold == approved ->
          live.hold = (fault == REUSES_APPROVAL -> approved : none);
          live.attempt = running; live.permits++; caller[me] = decided;
          assert(live.permits <= approvals)
       :: else -> live.hold = pending
       fi }
  :: atomic { caller[me] == committed || (caller[me] == decided && fault == ACTS_BEFORE_COMMIT) ->
       if
       :: live.stopped && fault != SKIPS_LAST_STOP_CHECK -> live.attempt = none; caller[me] = idle
       :: else ->
          dispatches++;
          assert(dispatches <= disk.permits);
          assert(!stopReturned);
          caller[me] = dispatched;
          if :: payments++ :: skip fi;                    /* the request may be lost */
          assert(payments <= 1)
       fi }
  :: atomic { caller[me] == dispatched ->
       if :: payments > 0 -> live.attempt = done :: live.attempt = unknown fi;   /* and so may the reply */
       caller[me] = idle }
  od
}

init {
  c_code { now.fault = atoi(getenv("FAULT")); };
  atomic { run Caller(0); run Caller(1) }
end:
  do
  :: d_step { commit() }
  :: d_step { live.hold == pending && approvals < APPROVALS -> live.hold = approved; approvals++ }
  :: d_step { !live.stopped -> live.stopped = true; live.hold = none }
  :: d_step { live.attempt == unknown -> live.attempt = (payments > 0 -> done : none) }
  :: d_step { crashes < CRASHES ->
       crashes++; copy(disk, live); caller[0] = idle; caller[1] = idle;
       if
       :: live.attempt == running -> live.attempt = (fault == FORGETS_RUNNING_CALLS -> none : unknown)
       :: else
       fi }
  od
}
