(* The limits that can be seen from a term's form, and the rule Squeeze. *)
From Farsighted Require Export Scalars.

(** * Ways of approach *)

Class proper (w : way) := {
  always : forall P : real -> Prop, (forall x, P x) -> w P;
  both : forall P Q T : real -> Prop, w P -> w Q -> (forall x, P x -> Q x -> T x) -> w T;
  somewhere : forall P, w P -> exists x, P x }.
Arguments both {w _ P Q T}.
Class unbounded (w : way) := far : forall c, w (fun x => c <= x).
Class approaches (w : way) p := close : forall d, 0 < d -> w (fun x => x <> p /\ Rabs (x - p) < d).

Local Ltac one_side point :=
  split;
  [ intros; exists 1; split; [lra | auto]
  | intros P Q T [d [D near]] [e [E near']] H; exists (Rmin d e); pose proof (about_Rmin d e);
    split; [lra |]; intros; apply H; [apply near | apply near']; lra
  | intros P [d [D near]]; exists (point d); apply near; lra ].
#[export] Instance proper_above p : proper (from_above p).
Proof. one_side (fun d => p + d / 2). Qed.
#[export] Instance proper_below p : proper (from_below p).
Proof. one_side (fun d => p - d / 2). Qed.
#[export] Instance proper_around p : proper (around p).
Proof.
  split.
  - split; now apply always.
  - intros P Q T [A B] [A' B'] H. exact (conj (both A A' H) (both B B' H)).
  - intros P [A _]. exact (somewhere P A).
Qed.
#[export] Instance proper_infinity : proper to_infinity.
Proof.
  split; [now exists 0 | | intros P [c beyond]; exists c; apply beyond; lra].
  intros P Q T [c beyond] [d beyond'] H. exists (Rmax c d). pose proof (about_Rmax c d).
  intros. apply H; [apply beyond | apply beyond']; lra.
Qed.
#[export] Instance proper_integers : proper integers_to_infinity.
Proof.
  split; [now exists 0 | intros P Q T A B H; apply (both (w := to_infinity) A B); auto |].
  intros P [c beyond]. exists (ceiling c). apply beyond; [apply about_ceiling | apply whole_ceiling].
Qed.
#[export] Instance unbounded_infinity : unbounded to_infinity. Proof. intros c. now exists c. Qed.
#[export] Instance unbounded_integers : unbounded integers_to_infinity.
Proof. intros c. now exists c. Qed.
#[export] Instance approaches_above p : approaches (from_above p) p.
Proof. intros d D. exists d. split; trivial. intros. split_Rabs; lra. Qed.
#[export] Instance approaches_below p : approaches (from_below p) p.
Proof. intros d D. exists d. split; trivial. intros. split_Rabs; lra. Qed.
#[export] Instance approaches_around p : approaches (around p) p.
Proof. intros d D. split; now apply close. Qed.

(* What holds on a last stretch holds in the end. *)
Section Stretches.
  Context (P : real -> Prop).
  Lemma stretch_from_above p d : 0 < d -> (forall x, p < x < p + d -> P x) -> from_above p P.
  Proof. now exists d. Qed.
  Lemma stretch_from_below p d : 0 < d -> (forall x, p - d < x < p -> P x) -> from_below p P.
  Proof. now exists d. Qed.
  Lemma stretch_around p d : 0 < d -> (forall x, x <> p /\ p - d < x < p + d -> P x) -> around p P.
  Proof. intros D near. split; exists d; split; trivial; intros; apply near; lra. Qed.
  Lemma stretch_to_infinity c : (forall x, c <= x /\ 1 <= x -> P x) -> to_infinity P.
  Proof. intros beyond. exists (Rmax c 1). intros. apply beyond. pose proof (about_Rmax c 1). lra. Qed.
End Stretches.
Lemma stretch_integers_to_infinity (P : real -> Prop) c :
  (forall x, whole x -> c <= x /\ 1 <= x -> P x) -> integers_to_infinity P.
Proof. intros. apply (stretch_to_infinity _ c). auto. Qed.

Section Limits.
  Context {w : way} {W : proper w}.
  Implicit Types (f g h : real -> real).

  Lemma weaken {P Q : real -> Prop} : w P -> (forall x, P x -> Q x) -> w Q.
  Proof. intros H ?. apply (both H H). auto. Qed.

  Lemma Limit_is {f l} : tends w f l -> has_limit w f /\ Limit w f = l.
  Proof.
    intros L. split; [now exists l |]. apply the_is; trivial. intros m M. apply cond_eq. intros e E.
    destruct (somewhere (fun _ => Rabs (m - l) < e)); trivial.
    apply (both (L (e / 2) ltac:(lra)) (M (e / 2) ltac:(lra))). intros. split_Rabs; lra.
  Qed.
  Lemma tends_like f {g l} : w (fun x => f x = g x) -> tends w g l -> tends w f l.
  Proof. intros same G e E. apply (both same (G e E)). now intros x ->. Qed.
  Lemma tends_as {f g l m} : tends w g m -> (forall x, f x = g x) -> l = m -> tends w f l.
  Proof. now intros G ->%same_at_s ->. Qed.
  Lemma tends_to {f l} m : tends w f l -> l = m -> tends w f m. Proof. now intros F <-. Qed.
  Lemma same_Limit f g : w (fun x => f x = g x) -> has_limit w g ->
    has_limit w f /\ Limit w f = Limit w g.
  Proof. intros same [l L]. rewrite (proj2 (Limit_is L)). now apply Limit_is, (tends_like _ same). Qed.

  (** * Continuous functions of limits *)

  Lemma tends_constant c : tends w (fun _ => c) c.
  Proof. intros e E. apply always. intros. split_Rabs; lra. Qed.
  Lemma tends_through h {f l} : continuity_pt h l -> tends w f l -> tends w (fun x => h (f x)) (h l).
  Proof.
    intros H F e E. destruct (H e E) as [d [D near]]. apply (weaken (F d D)). intros x X.
    destruct (Req_dec l (f x)) as [<- |]; [split_Rabs; lra | now apply near].
  Qed.
  Lemma tends_plus {f g l m} : tends w f l -> tends w g m -> tends w (fun x => f x + g x) (l + m).
  Proof.
    intros F G e E. apply (both (F (e / 2) ltac:(lra)) (G (e / 2) ltac:(lra))).
    intros. split_Rabs; lra.
  Qed.
  Lemma tends_scaled c {f l} : tends w f l -> tends w (fun x => c * f x) (c * l).
  Proof. apply (tends_through (fun y => c * y)). reg. Qed.
  Lemma tends_opposite {f l} : tends w f l -> tends w (fun x => - f x) (- l).
  Proof. intros F. apply (tends_as (tends_scaled (-1) F)); intros; ring. Qed.
  Lemma tends_minus {f g l m} : tends w f l -> tends w g m -> tends w (fun x => f x - g x) (l - m).
  Proof. intros F G. exact (tends_plus F (tends_opposite G)). Qed.
  Lemma tends_pow n {f l} : tends w f l -> tends w (fun x => f x ^ n) (l ^ n).
  Proof. apply (tends_through (fun y => y ^ n)), derivable_continuous_pt, derivable_pt_pow. Qed.
  Lemma tends_times {f g l m} : tends w f l -> tends w g m -> tends w (fun x => f x * g x) (l * m).
  Proof.
    intros F G. pose proof (tends_pow 2 (tends_plus F G)) as sum.
    pose proof (tends_pow 2 (tends_minus F G)) as difference.
    apply (tends_as (tends_scaled (/ 4) (tends_minus sum difference))); intros; field.
  Qed.
  Lemma tends_inverse {f l} : tends w f l -> l <> 0 -> tends w (fun x => / f x) (/ l).
  Proof.
    intros F L. apply (tends_through Rinv); trivial.
    apply (continuity_pt_inv id); [apply derivable_continuous_pt, derivable_pt_id | trivial].
  Qed.
  Lemma tends_over {f g l m} :
    tends w f l -> tends w g m -> m <> 0 -> tends w (fun x => f x / g x) (l / m).
  Proof. intros F G M. exact (tends_times F (tends_inverse G M)). Qed.
  Lemma tends_Rabs {f l} : tends w f l -> tends w (fun x => Rabs (f x)) (Rabs l).
  Proof. apply tends_through, Rcontinuity_abs. Qed.
  Lemma tends_Rmax {f g l m} :
    tends w f l -> tends w g m -> tends w (fun x => Rmax (f x) (g x)) (Rmax l m).
  Proof.
    intros F G e E. apply (both (F e E) (G e E)). intros x ? ?.
    pose proof (about_Rmax l m). pose proof (about_Rmax (f x) (g x)). split_Rabs; lra.
  Qed.
  Lemma tends_Rmin {f g l m} :
    tends w f l -> tends w g m -> tends w (fun x => Rmin (f x) (g x)) (Rmin l m).
  Proof.
    intros F G e E. apply (both (F e E) (G e E)). intros x ? ?.
    pose proof (about_Rmin l m). pose proof (about_Rmin (f x) (g x)). split_Rabs; lra.
  Qed.
  Lemma tends_exp {f l} : tends w f l -> tends w (fun x => exp (f x)) (exp l).
  Proof. apply tends_through, derivable_continuous_pt, derivable_pt_exp. Qed.
  Lemma tends_ln {f l} : tends w f l -> 0 < l -> tends w (fun x => ln (f x)) (ln l).
  Proof.
    intros F L. apply tends_through; trivial. apply derivable_continuous_pt.
    exists (/ l). now apply derivable_pt_lim_ln.
  Qed.
  Lemma stays_positive {f l} : tends w f l -> 0 < l -> w (fun x => 0 < f x).
  Proof. intros F L. apply (weaken (F l L)). intros. split_Rabs; lra. Qed.
  Lemma tends_power {f g l m} :
    tends w f l -> tends w g m -> 0 < l -> tends w (fun x => f x ** g x) (l ** m).
  Proof.
    intros F G L. rewrite power_exp by trivial.
    refine (tends_like _ _ (tends_exp (tends_times G (tends_ln F L)))).
    apply (weaken (stays_positive F L)). intros x. apply power_exp.
  Qed.
  Lemma tends_fixed_power c {f l} :
    tends w f l -> power_defined l c -> tends w (fun x => f x ** c) (l ** c).
  Proof.
    intros F [L | [[-> C] | [[n [-> | ->]]%whole_cases L]]].
    - exact (tends_power F (tends_constant c) L).
    - intros e E. rewrite power_of_zero by trivial. apply (weaken (F _ (exp_pos (ln e / c)))).
      intros x. rewrite !Rminus_0_r. intros small. destruct (Req_dec (f x) 0) as [-> | N].
      { now rewrite power_of_zero, Rabs_R0. }
      apply (Rle_lt_trans _ _ _ (power_size _ c N)). apply Rabs_pos_lt in N.
      apply (ln_increasing _ _ N) in small. rewrite ln_exp in small.
      rewrite power_exp, <- (exp_ln e) by trivial. apply exp_increasing.
      replace (ln e) with (c * (ln e / c)) by (field; lra). nra.
    - apply (tends_as (tends_pow n F)); intros; apply power_INR.
    - assert (l ^ S n <> 0) as N by (apply pow_nonzero; pose proof (lt_0_INR (S n) ltac:(lia)); lra).
      apply (tends_as (tends_inverse (tends_pow (S n) F) N));
        intros; now rewrite power_opposite, power_INR by (right; is_whole).
  Qed.
  Lemma tends_Sum (f : real -> real -> real) g {low high} : whole low -> whole high ->
    (forall k, whole k -> low <= k <= high -> tends w (fun x => f x k) (g k)) ->
    tends w (fun x => Sum (f x) low high) (Sum g low high).
  Proof.
    intros L H terms.
    apply (Sum_induction (fun k => tends w (fun x => Sum (f x) low k) (Sum g low k)) low); trivial.
    - intros. apply (tends_as (tends_constant 0)); intros; now apply Sum_empty.
    - intros k K range before.
      apply (tends_as (tends_plus before (terms k K range))); intros; now apply Sum_last.
  Qed.

  Lemma tends_squeezed f {g h l} : tends w g l -> tends w h 0 ->
    w (fun x => - h x <= f x - g x <= h x) -> tends w f l.
  Proof.
    intros G H near e E.
    assert (w (fun x => Rabs (g x - l) + h x < e)) as small.
    { apply (both (G (e / 2) ltac:(lra)) (H (e / 2) ltac:(lra))). intros. split_Rabs; lra. }
    apply (both near small). intros. split_Rabs; lra.
  Qed.

  (* Where f tends to 1, f ** g has the limit of exp ((f - 1) g). *)
  Lemma tends_compound g {f m} : tends w f 1 -> tends w (fun x => (f x - 1) * g x) m ->
    tends w (fun x => f x ** g x) (exp m).
  Proof.
    intros F M. pose proof (stays_positive F Rlt_0_1) as positive.
    apply (tends_like _ (g := fun x => exp (g x * ln (f x)))).
    { apply (weaken positive). intros x. apply power_exp. }
    pose proof (tends_minus (tends_constant 1) (tends_inverse F R1_neq_R0)) as gap.
    apply tends_exp, (tends_squeezed _ M (h := fun x => Rabs ((f x - 1) * g x * (1 - / f x)))).
    { apply (tends_to _ (tends_Rabs (tends_times M gap))). rewrite Rinv_1. split_Rabs; lra. }
    apply (weaken positive). intros x X.
    pose proof (exp_tangent (ln (f x))) as above. pose proof (exp_tangent (- ln (f x))) as below.
    rewrite ?exp_Ropp, exp_ln in * by trivial.
    replace ((f x - 1) * g x * (1 - / f x)) with (g x * (f x - 2 + / f x)) by (field; lra).
    rewrite Rabs_mult, (Rabs_pos_eq (_ + _)) by lra. split_Rabs; nra.
  Qed.

  (** * At a point *)

  Lemma tends_variable p {A : approaches w p} : tends w (fun x => x) p.
  Proof. intros e E. now apply (weaken (close e E)). Qed.
  Lemma tends_slope p {A : approaches w p} {f l} :
    derivable_pt_lim f p l -> tends w (fun x => (f x - f p) / (x - p)) l.
  Proof.
    intros F e E. destruct (F e E) as [d near]. apply (weaken (close d (cond_pos d))).
    intros x [? X]. specialize (near (x - p) ltac:(lra) X). now rewrite Rplus_minus in near.
  Qed.
  Lemma tends_slopes p {A : approaches w p} {f g l m} :
    derivable_pt_lim f p l -> derivable_pt_lim g p m -> f p = 0 /\ g p = 0 -> m <> 0 ->
    tends w (fun x => f x / g x) (l / m).
  Proof.
    intros F G [F0 G0] M. refine (tends_like _ _ (tends_over (tends_slope p F) (tends_slope p G) M)).
    apply (weaken (close 1 Rlt_0_1)). intros x [X _]. rewrite F0, G0, !Rminus_0_r. unfold Rdiv.
    rewrite Rinv_mult, Rinv_inv. generalize (/ g x). intros. field. lra.
  Qed.

  (** * At infinity *)

  Context {U : unbounded w}.

  Lemma outgrows k c : 0 < k -> w (fun x => c < k * x).
  Proof.
    intros K. apply (weaken (far (c / k + 1))). intros x X.
    replace c with (k * (c / k)) by (field; lra). nra.
  Qed.
  Lemma tends_reciprocal : tends w (fun x => / x) 0.
  Proof.
    intros e E. apply (weaken (outgrows e 1 E)). intros x X. assert (0 < x) by nra.
    assert (x * / x = 1) by (field; lra). split_Rabs; nra.
  Qed.
  Lemma tends_falling_power f c : tends w (fun x => / f x) 0 -> w (fun x => f x <> 0) -> c < 0 ->
    tends w (fun x => f x ** c) 0.
  Proof.
    intros F N C.
    apply (tends_squeezed _ (tends_constant 0) (h := fun x => Rabs (/ f x) ** (- c))).
    - apply (tends_to _ (tends_fixed_power (- c) (tends_Rabs F) ltac:(rewrite Rabs_R0; right; left; lra))).
      rewrite Rabs_R0. apply power_of_zero. lra.
    - apply (weaken N). intros x X. pose proof (power_size _ c X) as size. apply Rabs_pos_lt in X.
      rewrite Rabs_inv, (power_exp (/ _)), ln_Rinv, Rmult_opp_opp, <- power_exp
        by auto using Rinv_0_lt_compat.
      revert size. generalize (Rabs (f x) ** c). intros. split_Rabs; lra.
  Qed.

  (* The root test: f grows more slowly than any power of a ratio above q. *)
  Definition growth f q := 0 <= q /\ forall k, q < exp k -> w (fun x => Rabs (f x) <= exp (k * x)).

  Lemma growth_of_limit {f l} : tends w f l -> growth f 1.
  Proof.
    intros F. split; [lra |]. intros k K%exp_sign.
    apply (both (F 1 Rlt_0_1) (outgrows k (Rabs l) K)). intros x ? ?.
    pose proof (exp_tangent (k * x)). split_Rabs; lra.
  Qed.
  Lemma growth_of_variable : growth (fun x => x) 1.
  Proof.
    split; [lra |]. intros k K%exp_sign. apply (both (far 0) (outgrows (k * k) 4 ltac:(nra))).
    intros x ? ?. pose proof (exp_tangent (k * x / 2)). rewrite Rabs_pos_eq by trivial.
    rewrite (double_var (k * x)), exp_plus. assert (0 <= k * x) by nra.
    apply Rle_trans with (k * x / 2 * (k * x / 2)); [nra | apply Rmult_le_compat; lra].
  Qed.
  Lemma growth_of_power b size m c : Rabs b = size /\ (b <> 0 \/ 0 < m) ->
    growth (fun x => b ** (m * x + c)) (size ** m).
  Proof.
    intros [<- defined]. destruct (Req_dec b 0) as [-> | B].
    - rewrite Rabs_R0, power_of_zero by lra. split; [lra |]. intros k _.
      apply (weaken (outgrows m (- c) ltac:(lra))). intros x X.
      rewrite power_of_zero, Rabs_R0 by lra. left. apply exp_pos.
    - pose proof (Rabs_pos_lt b B). rewrite power_exp by trivial. split; [left; apply exp_pos |].
      intros k K%exp_lt_inv.
      apply (weaken (outgrows (k - m * ln (Rabs b)) (c * ln (Rabs b)) ltac:(lra))). intros x X.
      apply (Rle_trans _ _ _ (power_size b _ B)). rewrite power_exp by trivial.
      apply exp_monotone. lra.
  Qed.
  Lemma growth_times {f g p q} : growth f p -> growth g q -> growth (fun x => f x * g x) (p * q).
  Proof.
    intros [P F] [Q G]. split; [nra |]. intros k K.
    pose (slack := (exp k - p * q) / (p + 1)).
    assert (slack * (p + 1) = exp k - p * q) by (unfold slack; field; lra).
    assert (0 < slack) by nra. pose (j := ln (q + slack)).
    assert (exp j = q + slack) as J by (apply exp_ln; lra).
    assert (exp (k - j) * (q + slack) = exp k) by (rewrite <- J, <- exp_plus; f_equal; ring).
    apply (both (F (k - j) ltac:(nra)) (G j ltac:(lra))). intros x ? ?.
    replace (k * x) with ((k - j) * x + j * x) by ring. rewrite Rabs_mult, exp_plus.
    apply Rmult_le_compat; auto using Rabs_pos.
  Qed.
  Lemma tends_geometric {f q} : growth f q -> q < 1 -> tends w f 0.
  Proof.
    intros [Q F] small e E. pose (k := ln ((1 + q) / 2)).
    assert (exp k = (1 + q) / 2) by (apply exp_ln; lra). assert (k < 0) by (apply exp_sign; lra).
    apply (both (F k ltac:(lra)) (outgrows (- k) (- ln e) ltac:(lra))). intros x size ?.
    rewrite Rminus_0_r, <- (exp_ln e E). apply (Rle_lt_trans _ _ _ size), exp_increasing. lra.
  Qed.
End Limits.
