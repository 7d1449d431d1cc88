; No sequence of operations widens authority, for any number of tasks, calls, accounts and steps.
;
; The proof is by induction. Each check below asks for a counterexample, and "unsat" means that there is none.
; A Call is a tool with its arguments, so "may" stands for a token's tool list and its limits together.
; Setting "fault" to 1, 2, 3 or 4 breaks one operation on purpose, and a check must then find one.
(define-fun fault () Int 0)

(declare-sort Task 0)
(declare-sort Call 0)
(declare-sort Account 0)
(declare-sort Audience 0)

; A task's own scope never changes, so these need no second copy for the next state.
(declare-fun may (Task Call) Bool)
(declare-fun draws-on (Task Account) Bool)
(declare-fun audience (Task) Audience)
(declare-fun descends (Task Task) Bool)
(declare-fun parent (Task) Task)

; The state: which tasks exist, and until when the longest-lived token of each lasts.
(define-sort Tasks () (Array Task Bool))
(define-sort Expiries () (Array Task Int))
(declare-const issued Tasks)
(declare-const expiry Expiries)

(define-fun invariant ((issued Tasks) (expiry Expiries)) Bool
  (forall ((t Task) (a Task))
    (=> (and (select issued t) (descends t a))
        (and (select issued a)
             (descends t (parent t))
             (or (= a (parent t)) (descends (parent t) a))
             (forall ((b Task)) (=> (descends a b) (descends t b)))
             (forall ((c Call)) (=> (may t c) (may a c)))
             (forall ((b Account)) (=> (draws-on a b) (draws-on t b)))
             (= (audience t) (audience a))
             (<= (select expiry t) (select expiry a))))))

(declare-const task Task)
(declare-const until Int)

(echo "start")
(push)
(assert (forall ((t Task)) (not (select issued t))))
(assert (not (invariant issued expiry)))
(check-sat)
(pop)

(assert (invariant issued expiry))

(echo "open")
(push)
(assert (not (select issued task)))
(assert (forall ((a Task)) (not (descends task a))))
(assert (not (invariant (store issued task true) (store expiry task until))))
(check-sat)
(pop)

(echo "derive")
(push)
(declare-fun granted (Call) Bool)
(declare-fun asked (Call) Bool)
(declare-fun own-account (Account) Bool)
(assert (and (not (select issued task)) (select issued (parent task))))
(assert (forall ((a Task)) (= (descends task a) (or (= a (parent task)) (descends (parent task) a)))))
(assert (forall ((c Call)) (= (may task c) (and (or (may (parent task) c) (= fault 1)) (granted c) (asked c)))))
(assert (forall ((b Account)) (= (draws-on task b) (or (and (draws-on (parent task) b) (distinct fault 2)) (own-account b)))))
(assert (= (audience task) (audience (parent task))))
(assert (or (<= until (select expiry (parent task))) (= fault 3)))
(assert (not (invariant (store issued task true) (store expiry task until))))
(check-sat)
(pop)

(echo "refresh")
(push)
(assert (select issued task))
(assert (or (not (descends task (parent task))) (<= until (select expiry (parent task))) (= fault 4)))
(assert (not (invariant issued (store expiry task (ite (> until (select expiry task)) until (select expiry task))))))
(check-sat)
(pop)

; Revoking, spending and the passing of time change nothing that the invariant mentions, so the conclusion
; is drawn for every set of revoked tasks and exhausted accounts, and for every time.
(echo "whatever a token can do, each of its ancestors can")
(declare-fun revoked (Task) Bool)
(declare-fun exhausted (Account) Bool)
(declare-const now Int)
(declare-const call Call)
(declare-const endpoint Audience)
(declare-const ancestor Task)
(define-fun can ((t Task)) Bool
  (and (select issued t) (may t call) (= (audience t) endpoint) (< now (select expiry t))
       (not (revoked t))
       (forall ((a Task)) (=> (descends t a) (not (revoked a))))
       (forall ((b Account)) (=> (draws-on t b) (not (exhausted b))))))
(assert (and (descends task ancestor) (can task) (not (can ancestor))))
(check-sat)
