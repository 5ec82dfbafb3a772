(* The rules of an arithmetic certificate, and those that put a formula into normal form, in which
   every relation is 0 < p, 0 <= p or p = 0 for a polynomial p. *)
From Coq Require Export Lra Lia Classical FunctionalExtensionality.
From Coq Require Import Rlogic.
From Farsighted Require Export Definitions.

(** * Signs of sums and products *)

Lemma gt_number (k : positive) : 0 < IZR (Zpos k). Proof. now apply IZR_lt. Qed.
Section Products.
  Context {x y : real}.
  Lemma gt_times_gt : 0 < x -> 0 < y -> 0 < x * y. Proof. nra. Qed.
  Lemma gt_times_ge : 0 < x -> 0 <= y -> 0 <= x * y. Proof. nra. Qed.
  Lemma ge_times_gt : 0 <= x -> 0 < y -> 0 <= x * y. Proof. nra. Qed.
  Lemma ge_times_ge : 0 <= x -> 0 <= y -> 0 <= x * y. Proof. nra. Qed.
  Lemma eq_times_gt : x = 0 -> 0 < y -> x * y = 0. Proof. nra. Qed.
  Lemma gt_quotient : 0 < x -> 0 < x * y -> 0 < y. Proof. nra. Qed.
  Lemma ge_quotient : 0 < x -> 0 <= x * y -> 0 <= y. Proof. nra. Qed.
  Lemma eq_quotient : 0 < x -> x * y = 0 -> y = 0. Proof. nra. Qed.
End Products.
Lemma eq_times y {x} : x = 0 -> y * x = 0. Proof. apply Rmult_eq_0_compat_l. Qed.
Lemma ge_square x : 0 <= x * x. Proof. apply Rle_0_sqr. Qed.
Lemma gt_square {x} : x <> 0 -> 0 < x * x. Proof. apply Rsqr_pos_lt. Qed.

(** * Cases *)

Lemma sign_cases x : 0 < x \/ x = 0 \/ 0 < - x. Proof. lra. Qed.
Lemma not_gt {x} : ~ 0 < x -> 0 <= - x. Proof. lra. Qed.
Lemma not_ge {x} : ~ 0 <= x -> 0 < - x. Proof. lra. Qed.
Lemma not_eq {x} : x <> 0 -> 0 < x \/ 0 < - x. Proof. lra. Qed.

Section Connectives.
  Context {P Q : Prop}.
  Lemma by_and : P /\ Q -> P /\ Q. Proof. trivial. Qed.
  Lemma by_or : P \/ Q -> P \/ Q. Proof. trivial. Qed.
  Lemma by_implies : (P -> Q) -> ~ P \/ Q. Proof. tauto. Qed.
  Lemma by_iff : (P <-> Q) -> (P /\ Q) \/ (~ P /\ ~ Q). Proof. tauto. Qed.
  Lemma not_not : ~ ~ P -> P. Proof. apply NNPP. Qed.
  Lemma not_and : ~ (P /\ Q) -> ~ P \/ ~ Q. Proof. tauto. Qed.
  Lemma not_or : ~ (P \/ Q) -> ~ P /\ ~ Q. Proof. tauto. Qed.
  Lemma not_implies : ~ (P -> Q) -> P /\ ~ Q. Proof. tauto. Qed.
  Lemma not_iff : ~ (P <-> Q) -> (P /\ ~ Q) \/ (~ P /\ Q). Proof. tauto. Qed.
End Connectives.

(** * Normal forms of formulas *)

Section Relations.
  Context {l r k p : real}.
  Lemma read_lt : 0 < k -> (r - l) * k = p -> (l < r <-> 0 < p). Proof. nra. Qed.
  Lemma read_le : 0 < k -> (r - l) * k = p -> (l <= r <-> 0 <= p). Proof. nra. Qed.
  Lemma read_gt : 0 < k -> (l - r) * k = p -> (l > r <-> 0 < p). Proof. nra. Qed.
  Lemma read_ge : 0 < k -> (l - r) * k = p -> (l >= r <-> 0 <= p). Proof. nra. Qed.
  Lemma read_eq : k <> 0 -> (r - l) * k = p -> (l = r <-> p = 0).
  Proof. intros K <-. split; [intros ->; ring | intros [? | ?]%Rmult_integral; lra]. Qed.
End Relations.
Lemma ne_ratio (m n : positive) : IZR (Zpos m) / IZR (Zpos n) <> 0.
Proof. apply Rgt_not_eq, Rdiv_lt_0_compat; apply gt_number. Qed.
Lemma gt_ratio (m n : positive) : 0 < IZR (Zpos m) / IZR (Zpos n).
Proof. apply Rdiv_lt_0_compat; apply gt_number. Qed.
Lemma ne_times_ne {x y} : x <> 0 -> y <> 0 -> x * y <> 0.
Proof. apply Rmult_integral_contrapositive_currified. Qed.

Lemma read_true {P : Prop} : P -> (P <-> 0 <= 0). Proof. split; [lra | trivial]. Qed.
Lemma read_false : False <-> 0 < 0. Proof. lra. Qed.
Section Congruences.
  Context {P P' Q Q' : Prop} (first : P <-> P').
  Lemma read_not : ~ P <-> ~ P'. Proof. tauto. Qed.
  Lemma read_and : (Q <-> Q') -> (P /\ Q <-> P' /\ Q'). Proof. tauto. Qed.
  Lemma read_or : (Q <-> Q') -> (P \/ Q <-> P' \/ Q'). Proof. tauto. Qed.
  Lemma read_iff : (Q <-> Q') -> ((P <-> Q) <-> (P' <-> Q')). Proof. tauto. Qed.
  Lemma read_implies : (P' -> (Q <-> Q')) -> ((P -> Q) <-> (P' -> Q')). Proof. tauto. Qed.
  Lemma suppose : (P' -> Q) -> P -> Q. Proof. tauto. Qed.
End Congruences.
Lemma read_for_all (P Q : real -> Prop) : (forall k, whole k -> (P k <-> Q k)) ->
  ((forall k, whole k -> P k) <-> (forall k, whole k -> Q k)).
Proof. intros same. split; intros all k K; apply (same k K), all, K. Qed.

(* To arithmetic, any other proposition is an unknown that is positive where it holds. *)
Definition truth (P : Prop) := if sig_not_dec P then 1 else 0.
Lemma read_truth {P Q : Prop} : (P <-> Q) -> (P <-> 0 < truth Q).
Proof. intros ->. unfold truth. destruct sig_not_dec; split; intros; tauto || lra. Qed.

(** * Normal forms of terms *)

Lemma same_at_s {X} {f g : X -> real} : (forall s, f s = g s) -> f = g.
Proof. apply functional_extensionality. Qed.
Lemma same_at_sa {X Y} {f g : X -> Y -> real} : (forall s a, f s a = g s a) -> f = g.
Proof. intros. extensionality s. now apply same_at_s. Qed.
Lemma inverse_is {x y} : x * y = 1 -> / x = y.
Proof. intros H. assert (x <> 0) by nra. rewrite <- (Rmult_1_r (/ x)), <- H. now field. Qed.

(* `field` restates its side conditions. Each is a hypothesis, up to a constant factor. *)
Ltac nonzero :=
  first [ assumption
        | let zero := fresh in intro zero;
          match goal with H : _ <> 0 |- _ => apply H; clear - zero; lra end
        | lra ].
Ltac fractions := field; repeat split; nonzero.
