(* What it takes to evaluate a formula at one point: tables, and enclosures of exp and ln. *)
From Coq Require Import List FinFun QArith Qround Qreals.
From Farsighted Require Export Values.
Local Open Scope R_scope.

(** * Sets of each size, and tables on them *)

Definition one_element : finite.
Proof.
  exists unit (tt :: nil); [exact tt | | | intros [] []; now left].
  - abstract (intros []; now left).
  - abstract (repeat constructor; trivial; intros []).
Defined.
Definition one_more (X : finite) : finite.
Proof.
  exists (option X) (None :: map Some (all X)); [exact (Some (last X)) | | |].
  - abstract (intros [x |]; [right; apply in_map, all_listed | now left]).
  - abstract (constructor; [now intros [x [? _]]%in_map_iff |];
      apply Injective_map_NoDup; [now intros x y [=] | apply listed_once]).
  - intros [x |] [y |]; [destruct (same X x y); [left | right] | right | right | left];
      abstract congruence.
Defined.
Definition last_entry {Y} (y : Y) : one_element -> Y := fun _ => y.
Definition entry {X : finite} {Y} (y : Y) (rest : X -> Y) : one_more X -> Y :=
  fun x => match x with None => y | Some later => rest later end.

(* Shows a formula about tables of fractions, at each of their places. *)
Ltac unfold_tables :=
  lazy - [Rplus Rminus Rmult Rdiv Ropp Rinv IZR Rlt Rle Rgt Rge Rle_dec Rmax Rmin Rabs not iff].
Ltac is_settled x :=
  lazymatch x with
  | context [Rle_dec] => fail | context [Rmax] => fail | context [Rmin] => fail
  | context [Rabs] => fail | _ => idtac
  end.
Ltac decide_case test :=
  let case := fresh in destruct test as [case | case]; try (exfalso; lra); clear case; unfold_tables.
Ltac evaluate :=
  repeat lazymatch goal with
  | |- forall _ : element (one_more _), _ => let x := fresh in intros [x |]; [revert x |]
  | |- forall _ : element one_element, _ => intros []
  | |- forall _ : R, _ => intros ? _
  end;
  unfold iterate, optimal_iterate, count; rewrite ?Int_part_IZR; unfold_tables;
  repeat match goal with
  | |- context [Rabs ?x] => is_settled x;
      first [rewrite (Rabs_pos_eq x) by lra | rewrite (Rabs_left1 x) by lra]
  | |- context [Rmax ?x ?y] => is_settled (x, y);
      first [rewrite (Rmax_left x y) by lra | rewrite (Rmax_right x y) by lra]
  | |- context [Rmin ?x ?y] => is_settled (x, y);
      first [rewrite (Rmin_left x y) by lra | rewrite (Rmin_right x y) by lra]
  | |- context [Rle_dec ?x ?y] => is_settled (x, y); decide_case (Rle_dec x y)
  end;
  lra.

(** * A sequence in pieces *)

Definition if_less (x y first second : real) := if Rlt_dec x y then first else second.
Lemma if_less_range x y first second :
  (x < y -> if_less x y first second = first) /\ (y <= x -> if_less x y first second = second).
Proof. unfold if_less. destruct Rlt_dec; lra. Qed.

(** * Enclosures. exp x is at least 1 + x, and is the square of exp (x / 2). *)

Definition rounded_down (x : Q) : Q := let unit := (2 ^ 96)%positive in Qfloor (x * (Zpos unit # 1)) # unit.
Fixpoint halving (times : nat) (x : Q) : Q :=
  match times with
  | O => 1 + x
  | S fewer => let root := halving fewer (x * (1 # 2)) in
               if Qle_bool 0 root then rounded_down (root * root) else 0
  end.
Definition below_exp := halving 44.

Lemma decided_le x y : Qle_bool x y = true -> Q2R x <= Q2R y.
Proof. now intros ?%Qle_bool_iff%Qle_Rle. Qed.
Lemma rounded_down_le x : Q2R (rounded_down x) <= Q2R x.
Proof.
  unfold rounded_down. generalize (2 ^ 96)%positive. intros unit. cbv zeta.
  pose proof (Qle_Rle _ _ (Qfloor_le (x * (Zpos unit # 1)))) as H. rewrite Q2R_mult in H.
  revert H. generalize (Qfloor (x * (Zpos unit # 1))) (Q2R x). intros n y. unfold Q2R. simpl.
  pose proof (gt_number unit).
  rewrite Rinv_1. intros. apply Rmult_le_reg_r with (IZR (Zpos unit)); trivial.
  rewrite Rmult_assoc, Rinv_l; lra.
Qed.
Lemma below_exp_le x : Q2R (below_exp x) <= exp (Q2R x).
Proof.
  unfold below_exp. generalize 44%nat. intros times. revert x.
  induction times as [| times before]; intros x; cbn [halving].
  - rewrite Q2R_plus, RMicromega.Q2R_1. apply exp_tangent.
  - specialize (before (x * (1 # 2))%Q). destruct (Qle_bool _ _) eqn:sign.
    + apply decided_le in sign. rewrite RMicromega.Q2R_0 in sign.
      apply (Rle_trans _ _ _ (rounded_down_le _)). rewrite Q2R_mult in *.
      rewrite (double_var (Q2R x)), exp_plus. replace (Q2R (1 # 2)) with (/ 2) in * by (unfold Q2R; simpl; lra).
      now apply Rmult_le_compat.
    + rewrite RMicromega.Q2R_0. left. apply exp_pos.
Qed.

Definition exp_at_least x y := Qle_bool y (below_exp x).
Definition exp_at_most x y := (Qle_bool 0 y && Qle_bool 1 (y * below_exp (- x)))%bool.
Lemma exp_lower x y : exp_at_least x y = true -> Q2R y <= exp (Q2R x).
Proof. intros H%decided_le. apply (Rle_trans _ _ _ H), below_exp_le. Qed.
Lemma exp_upper x y : exp_at_most x y = true -> exp (Q2R x) <= Q2R y.
Proof.
  intros [sign%decided_le H%decided_le]%andb_prop. pose proof (below_exp_le (- x)) as below.
  rewrite Q2R_mult, RMicromega.Q2R_1 in H. rewrite RMicromega.Q2R_0 in sign. rewrite Q2R_opp in below.
  assert (exp (Q2R x) * exp (- Q2R x) = 1) by now rewrite <- exp_plus, Rplus_opp_r, exp_0.
  apply Rmult_le_reg_r with (exp (- Q2R x)); [apply exp_pos | nra].
Qed.

(* A function of t is between low and high, if t is between x and y. *)
Lemma enclose_exp x y low high {t} : (exp_at_least x low && exp_at_most y high)%bool = true ->
  Q2R x <= t <= Q2R y -> Q2R low <= exp t <= Q2R high.
Proof. intros [?%exp_lower ?%exp_upper]%andb_prop [?%exp_monotone ?%exp_monotone]. lra. Qed.
Lemma enclose_ln x y low high {t} : (exp_at_most low x && exp_at_least high y)%bool = true ->
  Q2R x <= t <= Q2R y -> Q2R low <= ln t <= Q2R high.
Proof.
  intros [?%exp_upper ?%exp_lower]%andb_prop T. pose proof (exp_pos (Q2R low)).
  split; apply Rnot_lt_le; intros wrong%exp_increasing; rewrite exp_ln in wrong; lra.
Qed.
Lemma enclose_power x y low high {b t} : (exp_at_least x low && exp_at_most y high)%bool = true ->
  0 < b /\ Q2R x <= t * ln b <= Q2R y -> Q2R low <= b ** t <= Q2R high.
Proof. intros check [B T]. rewrite power_exp by trivial. exact (enclose_exp _ _ _ _ check T). Qed.
