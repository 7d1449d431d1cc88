/*
 * No sequence of derive, refresh, revoke and expire widens authority: every order of them, for up to
 * TASKS tasks, two tools, and LAST_TICK ticks. It follows src/authority/scope.ts and stops.ts.
 *
 * The environment variable FAULT breaks one step on purpose, and the check must then fail.
 */
#define TASKS 3
#define LAST_TICK 2
#define ALL_TOOLS 3
#define BUDGET 1

#define KEEPS_ASKED_TOOLS 1
#define OUTLIVES_PARENT 2
#define REFRESHES_PAST_PARENT 3
#define SURVIVES_REVOCATION 4
#define REFRESH_RESETS_BUDGET 5

byte fault, tick, issued, used, ran;
byte parent[TASKS], tools[TASKS], expiry[TASKS];
/* Bit sets of tasks. A task's lineage is itself and its ancestors. */
byte lineage[TASKS], revoked;

#define usable(t) (t < issued && tick < expiry[t] && (lineage[t] & revoked) == 0)
#define least(a, b) (a < b -> a : b)
#define most(a, b) (a > b -> a : b)
#define within(t) (!usable(t) || (usable(parent[t]) && (tools[t] & ~tools[parent[t]]) == 0))

init {
  byte t, asked, until;
  c_code { now.fault = atoi(getenv("FAULT")); };
  select (asked : 1 .. ALL_TOOLS);
  tools[0] = asked; expiry[0] = 1; lineage[0] = 1; issued = 1; asked = 0;

end:
  do
  :: atomic {
       select (t : 0 .. TASKS - 1);
       select (until : 1 .. LAST_TICK + 1);
       if
       :: usable(t) && issued < TASKS ->                                     /* derive */
          select (asked : 0 .. ALL_TOOLS);
          if
          :: ((asked & ~tools[t]) == 0 || fault == KEEPS_ASKED_TOOLS) && (until <= expiry[t] || fault == OUTLIVES_PARENT) ->
             parent[issued] = t; tools[issued] = asked; expiry[issued] = until;
             lineage[issued] = (fault == SURVIVES_REVOCATION -> 0 : lineage[t]) | (1 << issued);
             issued++
          :: else
          fi
       :: t < issued && (lineage[t] & revoked) == 0 ->                        /* refresh */
          if
          :: t > 0 && fault != REFRESHES_PAST_PARENT -> until = least(until, expiry[parent[t]])
          :: else
          fi;
          /* Its earlier tokens stay valid. */
          expiry[t] = most(expiry[t], until);
          used = (fault == REFRESH_RESETS_BUDGET -> 0 : used)
       :: t < issued -> revoked = revoked | (1 << t)                         /* revoke */
       :: tick < LAST_TICK -> tick++                                         /* expire */
       :: usable(t) && tools[t] != 0 && used < BUDGET -> used++; ran++       /* call */
       :: skip
       fi;
       t = 0; asked = 0; until = 0;
       assert(within(1) && within(2));
       assert(ran <= BUDGET)
     }
  od
}
