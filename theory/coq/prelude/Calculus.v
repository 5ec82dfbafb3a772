(* Derivatives, and the rules Increasing and Root. *)
From Coq Require Import Ranalysis5 Rlogic.
From Farsighted Require Export Limits.

Notation slope := derivable_pt_lim.

Lemma Derivative_is {f x l} : slope f x l -> Derivative f x = l.
Proof. intros L. apply the_is; trivial. intros m M. exact (uniqueness_limite _ _ _ _ M L). Qed.
Lemma slope_as {f g x l m} : slope g x m -> (forall t, f t = g t) -> l = m -> slope f x l.
Proof. now intros G ->%same_at_s ->. Qed.
Lemma slope_constant c x : slope (fun _ => c) x 0. Proof. apply derivable_pt_lim_const. Qed.
Lemma slope_variable x : slope (fun t => t) x 1. Proof. apply derivable_pt_lim_id. Qed.

Section Rules.
  Context {f g : real -> real} {x l m : real} (F : slope f x l).
  Lemma slope_opposite : slope (fun t => - f t) x (- l).
  Proof. now apply derivable_pt_lim_opp. Qed.
  Lemma slope_plus : slope g x m -> slope (fun t => f t + g t) x (l + m).
  Proof. now apply derivable_pt_lim_plus. Qed.
  Lemma slope_minus : slope g x m -> slope (fun t => f t - g t) x (l - m).
  Proof. now apply derivable_pt_lim_minus. Qed.
  Lemma slope_times : slope g x m -> slope (fun t => f t * g t) x (l * g x + f x * m).
  Proof. now apply derivable_pt_lim_mult. Qed.
  Lemma slope_over : slope g x m -> g x <> 0 ->
    slope (fun t => f t / g t) x ((l * g x - m * f x) / (g x * g x)).
  Proof. now apply derivable_pt_lim_div. Qed.
  Lemma slope_pow n : slope (fun t => f t ^ S n) x (IZR (Z.of_nat (S n)) * f x ^ n * l).
  Proof.
    rewrite <- INR_IZR_INZ. exact (derivable_pt_lim_comp _ _ _ _ _ F (derivable_pt_lim_pow _ (S n))).
  Qed.
  Lemma slope_exp : slope (fun t => exp (f t)) x (exp (f x) * l).
  Proof. exact (derivable_pt_lim_comp _ _ _ _ _ F (derivable_pt_lim_exp _)). Qed.
  Lemma slope_ln : 0 < f x -> slope (fun t => ln (f t)) x (l / f x).
  Proof.
    intros X. apply (slope_as (derivable_pt_lim_comp _ _ _ _ _ F (derivable_pt_lim_ln _ X))); trivial.
    apply Rmult_comm.
  Qed.
End Rules.

Lemma slope_inverse {f x l} : slope f x l -> f x <> 0 -> slope (fun t => / f t) x (- l / (f x * f x)).
Proof. intros F X. apply (slope_as (slope_over (slope_constant 1 x) F X)); intros; lra. Qed.

Lemma slope_power {f g x l m} : slope f x l -> slope g x m -> 0 < f x ->
  slope (fun t => f t ** g t) x (f x ** g x * (m * ln (f x) + g x * (l / f x))).
Proof.
  intros F G X. rewrite power_exp by trivial.
  pose proof (tends_variable (w := around x) x) as variable.
  apply (tends_through f (derivable_continuous_pt f x (exist _ l F))) in variable.
  destruct (stays_positive variable X) as [[d [D above]] [e [E below]]].
  refine (derivable_pt_lim_locally_ext _ _ x (x - e) (x + d) _ _ _
            (slope_exp (slope_times G (slope_ln F X)))); [lra |].
  intros t T. symmetry. apply power_exp.
  destruct (total_order_T t x) as [[| ->] |]; [apply below; lra | trivial | apply above; lra].
Qed.

Lemma slope_fixed_power c {f x l} : slope f x l ->
  0 < f x \/ (whole (c - 1) /\ (f x <> 0 \/ 0 <= c - 1)) ->
  slope (fun t => f t ** c) x (c * f x ** (c - 1) * l).
Proof.
  intros F defined.
  assert (f x ** c = f x ** (c - 1) * f x) as step.
  { assert (power_defined (f x) (c - 1)) as lower by (unfold power_defined; tauto).
    apply (splits_as c (splits_plus (splits_unit lower) (splits_one _))). ring. }
  destruct defined as [X | [W X]].
  { apply (slope_as (slope_power F (slope_constant c x) X)); trivial. rewrite step. field. lra. }
  destruct (whole_cases (c - 1) W) as [n [C | C]].
  - rewrite C, power_INR. replace c with (INR (S n)) by (rewrite S_INR; lra).
    apply (slope_as (slope_pow F n)); [intros; apply power_INR | now rewrite INR_IZR_INZ].
  - rewrite C. rewrite S_INR in C. pose proof (pos_INR n). assert (f x <> 0) as N by lra.
    replace c with (- INR n) by lra. rewrite power_opposite, power_INR by (right; is_whole).
    destruct n as [| n].
    + apply (slope_as (slope_constant 1 x)); simpl; intros; rewrite Ropp_0, ?power_zero; ring.
    + apply (slope_as (slope_over (slope_constant 1 x) (slope_pow F n) (pow_nonzero _ (S n) N))).
      * intros. rewrite power_opposite, power_INR by (right; is_whole). lra.
      * rewrite <- INR_IZR_INZ. generalize (INR (S n)). intros. simpl. field. auto using pow_nonzero.
Qed.

Definition continuous_on f low high := forall t, low <= t <= high -> tends (around t) f (f t).

Lemma continuous_at {f low high} :
  continuous_on f low high -> forall t, low <= t <= high -> continuity_pt f t.
Proof.
  intros F t T e E. destruct (F t T e E) as [[d [D above]] [d' [D' below]]].
  exists (Rmin d d'). pose proof (about_Rmin d d'). split; [lra |].
  simpl. unfold R_dist, D_x. intros x [[_ apart] near].
  destruct (Rlt_dec t x); [apply above | apply below]; split_Rabs; lra.
Qed.

Section Increasing.
  Context (f : real -> real) {low high : real} (order : low <= high).
  Context (continuous : continuous_on f low high).
  Let rises (relation : real -> real -> Prop) :=
    forall t, low < t < high -> exists l, slope f t l /\ relation 0 l.

  Lemma mean_value relation : rises relation -> low < high ->
    exists l, relation 0 l /\ f high - f low = l * (high - low).
  Proof.
    intros slopes apart.
    assert (forall t, low < t < high -> derivable_pt f t) as smooth.
    { intros t T. exists (Derivative f t). destruct (slopes t T) as [l [L _]].
      now rewrite (Derivative_is L). }
    destruct (MVT f id low high smooth (fun t _ => derivable_pt_id t) apart) as [t [T equal]].
    - now apply continuous_at.
    - intros. apply derivable_continuous_pt, derivable_pt_id.
    - destruct (slopes t T) as [l [L sign]]. exists l. split; trivial.
      rewrite derive_pt_id, (derive_pt_eq_0 _ _ l _ L) in equal. unfold id in equal. lra.
  Qed.
  Lemma rule_nondecreasing : rises Rle -> f low <= f high /\ (low = high -> f low = f high).
  Proof.
    intros slopes. split; [| congruence]. destruct order as [apart | equal]; [| rewrite equal; lra].
    destruct (mean_value Rle slopes apart) as [l [? ?]]. nra.
  Qed.
  Lemma rule_increasing : rises Rlt ->
    (f low <= f high /\ (low = high -> f low = f high)) /\ (low < high -> f low < f high).
  Proof.
    intros slopes. split.
    - apply rule_nondecreasing. intros t [l [? ?]]%slopes. exists l. split; [trivial | lra].
    - intros apart. destruct (mean_value Rlt slopes apart) as [l [? ?]]. nra.
  Qed.
End Increasing.

Lemma some_root f low high : {t | low <= high -> continuous_on f low high -> f low < 0 < f high ->
  low < t < high /\ f t = 0}.
Proof.
  destruct (sig_not_dec (low <= high /\ continuous_on f low high /\ f low < 0 < f high))
    as [[order [continuous [below above]]]%NNPP | no]; [| exists 0; tauto].
  destruct (IVT_interv f low high (continuous_at continuous)) as [t root]; trivial.
  - destruct order; subst; lra.
  - exists t. intros. destruct root as [[[|] [|]] ?]; subst; lra.
Qed.
Definition root f low high := proj1_sig (some_root f low high).
Lemma rule_root f {low high} : low <= high -> continuous_on f low high -> f low < 0 < f high ->
  low < root f low high < high /\ f (root f low high) = 0.
Proof. apply (proj2_sig (some_root f low high)). Qed.
