(* Tilts, steps and occupancies, the rules Define, Mixing and Jensen, and slopes along a mixture. *)
From Coq Require Import List Classical_Prop Ranalysis5.
From Farsighted Require Export Values Calculus.

Section Means.
  Context {X : finite}.
  Implicit Types (d e : distribution X) (f g w : X -> real).

  Lemma mean_combined d h u f v g c :
    (forall x, h x = u * f x + v * g x + c) -> mean d h = u * mean d f + v * mean d g + c.
  Proof.
    intros H. rewrite Rplus_assoc, <- (mean_linear d u f (mean_linear d v g (mean_constant d c))).
    apply mean_eq. intros. rewrite H. ring.
  Qed.
  Lemma mean_nonnegative d f : (forall x, 0 <= f x) -> 0 <= mean d f.
  Proof. intros. rewrite <- (mean_constant d 0). now apply mean_le. Qed.
  Lemma mean_positive d f : (forall x, 0 < f x) -> 0 < mean d f.
  Proof. intros. rewrite <- (mean_constant d 0). now apply mean_lt. Qed.
  Lemma chance_as_mean d y : chance d y = mean d (indicator y).
  Proof. rewrite <- (total_indicator y (chance d)). unfold mean. f_equal. extensionality x. ring. Qed.
  Lemma same_distribution d e : (forall f, mean d f = mean e f) -> d = e.
  Proof.
    intros H. assert (chance d = chance e) as E by (extensionality x; now rewrite !chance_as_mean).
    destruct d, e. simpl in E. subst. f_equal; apply proof_irrelevance.
  Qed.

  (** * Tilts, and distributions that are given by their means *)

  Lemma mean_in_proportion d w f : (forall x, 0 <= w x) -> 0 < total w ->
    total w * mean (in_proportion d w) f = total (fun x => w x * f x).
  Proof.
    intros sign positive. unfold mean. simpl.
    replace (fun x => Rabs (w x)) with w by (extensionality x; now rewrite Rabs_pos_eq).
    destruct Rle_dec; [lra |]. symmetry.
    rewrite (total_linear _ (total w) (fun x => Rabs (w x) * / total w * f x) 0 f); [ring |].
    intros. rewrite Rabs_pos_eq by trivial. field. lra.
  Qed.
  Lemma rule_tilt d w f :
    (forall x, 0 < w x) -> mean d w * mean (tilt d w) f = mean d (fun x => w x * f x).
  Proof.
    intros W. unfold tilt, mean at 1. rewrite mean_in_proportion.
    - unfold mean. f_equal. extensionality x. ring.
    - intros x. apply Rmult_le_pos; [apply chance_nonnegative | left; apply W].
    - now apply mean_positive.
  Qed.
  Lemma mean_with_means d (L : (X -> real) -> real) :
    (forall c f g, L (fun x => c * f x + g x) = c * L f + L g) -> (forall c, L (fun _ => c) = c) ->
    (forall f, (forall x, 0 <= f x) -> 0 <= L f) -> forall f, mean (with_means d L) f = L f.
  Proof.
    intros linear constant positive. pose (w y := L (indicator y)).
    assert (forall f, total (fun y => w y * f y) = L f) as expanded.
    { intros f. transitivity (L (fun x => total (fun y => f y * indicator y x))).
      - unfold total. induction (all X) as [| y l rest]; simpl; [now rewrite constant |].
        rewrite linear, rest. unfold w. ring.
      - f_equal. extensionality x. rewrite <- (total_indicator x f). f_equal. extensionality y.
        unfold indicator. do 2 destruct same; congruence || ring. }
    assert (total w = 1) as one.
    { rewrite <- (constant 1), <- expanded. f_equal. extensionality y. ring. }
    intros f. rewrite <- expanded, <- (mean_in_proportion d w f), one; [symmetry; apply Rmult_1_l | | lra].
    intros y. apply positive. intros x. unfold indicator. destruct same; lra.
  Qed.

  (** * Jensen's inequality, from the tangent at the mean *)

  Lemma above_tangent d f g c k : (forall x, c + k * (f x - mean d f) <= g x) -> c <= mean d g.
  Proof.
    intros H. apply (mean_le d) in H.
    rewrite (mean_combined d _ k f 0 f (c - k * mean d f)) in H by (intros; ring). lra.
  Qed.
  Lemma jensen_square d f : mean d f ^ 2 <= mean d (fun x => f x ^ 2).
  Proof.
    apply (above_tangent d f _ _ (2 * mean d f)). intros x. pose proof (pow2_ge_0 (f x - mean d f)). lra.
  Qed.
  Lemma jensen_exp d f : exp (mean d f) <= mean d (fun x => exp (f x)).
  Proof.
    apply (above_tangent d f _ _ (exp (mean d f))). intros x.
    replace (f x) with (mean d f + (f x - mean d f)) at 2 by ring. rewrite exp_plus.
    pose proof (exp_tangent (f x - mean d f)). pose proof (exp_pos (mean d f)). nra.
  Qed.
  Lemma jensen_ln d f : (forall x, 0 < f x) -> mean d (fun x => ln (f x)) <= ln (mean d f).
  Proof.
    intros F. apply Rnot_lt_le. intros wrong%exp_increasing.
    pose proof (jensen_exp d (fun x => ln (f x))) as H. rewrite exp_ln in wrong by now apply mean_positive.
    rewrite (mean_eq d (fun x => exp _) f) in H by (intros; now apply exp_ln). lra.
  Qed.
  Lemma half_power x : 0 <= x -> x ** (1 / 2) = sqrt x.
  Proof.
    intros [positive | <-]; [| rewrite sqrt_0; apply power_of_zero; lra].
    rewrite power_exp, <- Rpower_sqrt by trivial. unfold Rpower. f_equal. lra.
  Qed.
  Lemma root_defined x : power_defined x (1 / 2) -> 0 <= x.
  Proof. intros [| [| [?%whole_gap _]]]; lra. Qed.
  Lemma jensen_root d f : (forall x, 0 <= f x) -> mean d (fun x => f x ** (1 / 2)) <= mean d f ** (1 / 2).
  Proof.
    intros F. pose proof (mean_nonnegative d f F) as M. rewrite half_power by trivial.
    pose proof (jensen_square d (fun x => f x ** (1 / 2))) as H.
    rewrite (mean_eq d (fun x => _ ^ 2) f) in H by (intros; rewrite half_power by trivial; now apply pow2_sqrt).
    pose proof (pow2_sqrt _ M). pose proof (sqrt_pos (mean d f)). nra.
  Qed.

  (** * Total variation is the difference in the chance of one set *)

  Definition exceeds d e x := if Rle_dec (chance d x) (chance e x) then 0 else 1.
  Lemma exceeds_range d e x : 0 <= exceeds d e x <= 1.
  Proof. unfold exceeds. destruct Rle_dec; lra. Qed.
  Lemma tv_by_exceeds d e : tv d e = mean d (exceeds d e) - mean e (exceeds d e).
  Proof.
    pose proof (overlap_total d e) as H. unfold mean.
    rewrite (total_linear _ 1 (chance d) (-1) (fun x => (chance d x - chance e x) * exceeds d e x)) in H.
    - rewrite chance_total, (total_linear _ 1 (fun x => chance d x * exceeds d e x)
        (-1) (fun x => chance e x * exceeds d e x)) in H by (intros; ring). lra.
    - intros. unfold overlap, Rmin, exceeds. destruct Rle_dec; ring.
  Qed.

  (** * Slopes of means *)

  Lemma slope_mean {p} d (f : real -> X -> real) l :
    (forall x, slope (fun t => f t x) p (l x)) -> slope (fun t => mean d (f t)) p (mean d l).
  Proof.
    intros F. unfold mean, total. induction (all X) as [| x r rest]; simpl; [apply slope_constant |].
    apply (slope_as (slope_plus (slope_times (slope_constant (chance d x) p) (F x)) rest)); trivial. ring.
  Qed.
  Lemma slope_mixed_mean {p} d e (f : real -> X -> real) l :
    (forall x, slope (fun t => f t x) p (l x)) -> 0 < p < 1 ->
    slope (fun t => mean (mix d t e) (f t)) p (mean (mix d p e) l + (mean e (f p) - mean d (f p))).
  Proof.
    intros F P. pose proof (slope_mean d f l F) as D. pose proof (slope_mean e f l F) as E.
    apply (derivable_pt_lim_locally_ext (fun t => mean d (f t) + t * (mean e (f t) - mean d (f t))) _ p 0 1 _ P).
    - intros. unfold mix. rewrite mean_mixture; lra.
    - apply (slope_as (slope_plus D (slope_times (slope_variable p) (slope_minus E D)))); trivial.
      unfold mix. rewrite mean_mixture; lra.
  Qed.
End Means.

Section MDP.
  Context {St Ac : finite}.
  Implicit Types (P : kernel St Ac) (pi : policy St Ac) (r q : St -> Ac -> real) (v : St -> real).
  Implicit Types (mu nu : distribution St).

  (** * One step *)

  Lemma step_combined P pi h c f k v z s : (forall t, h t = c * f t + k * v t + z) ->
    after_step P pi h s = c * after_step P pi f s + k * after_step P pi v s + z.
  Proof. intros. apply mean_combined. intros. now apply mean_combined. Qed.
  Lemma step_constant P pi c s : after_step P pi (fun _ => c) s = c.
  Proof. rewrite (step_combined P pi _ 0 (fun _ => 0) 0 (fun _ => 0) c); intros; ring. Qed.
  Lemma mean_next_state P mu pi v : mean (next_state P mu pi) v = mean mu (after_step P pi v).
  Proof.
    apply (mean_with_means mu (fun v => mean mu (after_step P pi v))); clear v.
    - intros c f g. rewrite (mean_combined mu _ c (after_step P pi f) 1 (after_step P pi g) 0); [ring |].
      intros. apply step_combined. intros. ring.
    - intros c. rewrite (mean_eq _ _ _ (step_constant P pi c)). apply mean_constant.
    - intros. now repeat (apply mean_nonnegative; intros).
  Qed.

  (** * Occupancies *)

  Section Discounted.
    Context P g (discount : 0 <= g < 1).
    Let summed pi v := value P (fun s _ => v s) g pi.

    Lemma backup_split r v pi s : backup P r g v pi s = mean (pi s) (r s) + g * after_step P pi v s.
    Proof.
      unfold backup, after_step, lookahead.
      rewrite (mean_combined _ _ 1 (r s) g (fun a => mean (P s a) v) 0); intros; ring.
    Qed.
    Lemma summed_unfolds pi v s : summed pi v s = v s + g * after_step P pi (summed pi v) s.
    Proof. unfold summed. now rewrite rule_value, backup_split, mean_constant at 1. Qed.
    Lemma summed_is pi v u : (forall s, u s = v s + g * after_step P pi u s) -> summed pi v = u.
    Proof. intros H. apply value_is; trivial. intros. now rewrite backup_split, mean_constant. Qed.
    Lemma at_most_summed pi u c : (forall s, u s <= c + g * after_step P pi u s) -> forall s, (1 - g) * u s <= c.
    Proof.
      intros H s. specialize (H (argmax u)). rewrite <- largest_attained in H.
      assert (after_step P pi u (argmax u) <= largest u).
      { rewrite <- (mean_constant (pi (argmax u)) (largest u)). apply mean_le. intros. apply mean_below_largest. }
      pose proof (largest_ge u s). nra.
    Qed.
    Lemma at_least_summed pi u c : (forall s, c + g * after_step P pi u s <= u s) -> forall s, c <= (1 - g) * u s.
    Proof.
      intros H s. enough ((1 - g) * - u s <= - c) by lra. apply (at_most_summed pi (fun t => - u t)).
      intros t. rewrite (step_combined P pi _ (-1) u 0 u 0) by (intros; ring). specialize (H t). lra.
    Qed.

    Lemma mean_occupancy mu pi v : mean (occupancy P g mu pi) v = (1 - g) * mean mu (summed pi v).
    Proof.
      apply (mean_with_means mu (fun v => (1 - g) * mean mu (summed pi v))); clear v.
      - intros c f h. rewrite (summed_is pi _ (fun s => c * summed pi f s + 1 * summed pi h s + 0)).
        + erewrite mean_combined by (intros; reflexivity). ring.
        + intros s. erewrite step_combined by (intros; reflexivity).
          rewrite (summed_unfolds pi f s), (summed_unfolds pi h s). ring.
      - intros c. rewrite (summed_is pi _ (fun _ => c / (1 - g))), mean_constant; [field; lra |].
        intros. rewrite step_constant. field. lra.
      - intros f F. apply Rmult_le_pos; [lra |]. apply mean_nonnegative. intros s.
        enough (0 <= (1 - g) * summed pi f s) by nra. apply (at_least_summed pi). intros t.
        rewrite (summed_unfolds pi f t). specialize (F t). lra.
    Qed.
    Lemma flow mu pi v : mean (occupancy P g mu pi) v =
      (1 - g) * mean mu v + g * mean (occupancy P g mu pi) (after_step P pi v).
    Proof.
      rewrite !mean_occupancy.
      rewrite (summed_is pi v (fun s => 1 * v s + g * summed pi (after_step P pi v) s + 0)).
      - erewrite mean_combined by (intros; reflexivity). ring.
      - intros s. erewrite step_combined by (intros; reflexivity). rewrite (summed_unfolds _ _ s). ring.
    Qed.
    Lemma only_flow mu pi nu :
      (forall t, chance nu t = (1 - g) * chance mu t + g * chance (next_state P nu pi) t) ->
      occupancy P g mu pi = nu.
    Proof.
      intros H. apply same_distribution. intros v. rewrite mean_occupancy. set (u := summed pi v).
      assert (mean nu u = (1 - g) * mean mu u + g * mean (next_state P nu pi) u) as flows.
      { apply total_linear. intros. rewrite H. ring. }
      rewrite mean_next_state, (mean_combined nu u 1 v g (after_step P pi u) 0) in flows; [lra |].
      intros s. unfold u. rewrite (summed_unfolds _ _ s). ring.
    Qed.

    (** * The policy gradient theorem, along a mixture. The remainder is of second order. *)

    Lemma mixture_gradient r pi pi' s p : 0 < p < 1 ->
      let q := action_value P r g (mix_policy pi p pi') in
      slope (fun t => value P r g (mix_policy pi t pi') s) p
        (summed (mix_policy pi p pi') (fun s => mean (pi' s) (q s) - mean (pi s) (q s)) s).
    Proof.
      intros inside q. pose (mixed t := mix_policy pi t pi'). pose (V t := value P r g (mixed t)).
      set (gain := fun s => mean (pi' s) (q s) - _). fold (mixed p). set (U := summed _ gain).
      pose (bend s := g * (after_step P pi' U s - after_step P pi U s)).
      pose (C := largest (fun s => Rabs (bend s))).
      assert (forall s, Rabs (bend s) <= C) as bent by apply (largest_ge (fun s => Rabs (bend s))).
      assert (forall h, 0 <= p + h <= 1 -> (1 - g) * Rabs (V (p + h) s - V p s - h * U s) <= h ^ 2 * C) as near.
      { intros h within. pose (E s := V (p + h) s - V p s - h * U s).
        assert (forall s, E s = h ^ 2 * bend s + g * after_step P (mixed (p + h)) E s) as error.
        { intros t. pose (D s := V (p + h) s - V p s).
          rewrite (step_combined P _ E 1 D (- h) U 0), (step_combined P _ D 1 (V (p + h)) (-1) (V p) 0)
            by (intros; unfold E, D; ring).
          unfold E, V at 1 2, U at 1. rewrite summed_unfolds, !(rule_value P r g discount _ t).
          fold U. unfold gain, bend. change (mean (pi' t) (q t)) with (backup P r g (V p) pi' t).
          change (mean (pi t) (q t)) with (backup P r g (V p) pi t). rewrite !backup_split.
          fold (V p) (V (p + h)). generalize (V p) (V (p + h)) U. intros.
          unfold after_step, mixed, mix_policy, mix. rewrite !mean_mixture by lra. ring. }
        pose proof (pow2_ge_0 h). fold (E s).
        enough ((1 - g) * E s <= h ^ 2 * C /\ - (h ^ 2 * C) <= (1 - g) * E s) by (split_Rabs; lra).
        split; [apply (at_most_summed (mixed (p + h))) | apply (at_least_summed (mixed (p + h)))];
          intros t; rewrite (error t); specialize (bent t); split_Rabs; nra. }
      assert (0 <= C) by exact (Rle_trans _ _ _ (Rabs_pos _) (bent s)).
      intros e E. pose (small := e * (1 - g) / (C + 1)).
      assert (small * (C + 1) = e * (1 - g)) as size by (unfold small; field; lra).
      assert (0 < Rmin small (Rmin p (1 - p))) as positive by (repeat apply Rmin_pos; nra).
      exists (mkposreal _ positive). simpl. intros h nonzero [short [? ?]%Rmin_Rgt]%Rmin_Rgt.
      specialize (near h ltac:(split_Rabs; lra)). fold (mixed (p + h)) (V (p + h)) (V p).
      set (gap := _ / h - U s).
      replace (V (p + h) s - V p s - h * U s) with (h * gap) in near by (unfold gap, V, mixed; now field).
      rewrite Rabs_mult, <- (pow2_abs h) in near. pose proof (Rabs_pos_lt h nonzero).
      assert ((1 - g) * Rabs gap <= Rabs h * C) by nra. nra.
    Qed.
  End Discounted.

  Definition rule_occupancy P g mu pi v discount := flow P g discount mu pi v.
  Definition occupancy_is P g mu pi nu discount := only_flow P g discount mu pi nu.
  Definition slope_value {p} P r g pi pi' s discount := mixture_gradient P g discount r pi pi' s p.

  (** * The largest total variation is reached at some set *)

  Definition at_top {Y} q (f : St -> Ac -> Y) := f (argmax (best q)) (argmax (q (argmax (best q)))).
  Lemma sup_at_top q : sup q = at_top q q.
  Proof. unfold sup, at_top. rewrite largest_attained. apply largest_attained. Qed.

  Definition exceeds_policy pi pi' s := exceeds (pi s) (pi' s).
  Definition exceeds_kernel P P' :=
    at_top (fun s a => tv (P s a) (P' s a)) (fun s a => exceeds (P s a) (P' s a)).
  Definition rows_exceed P :=
    let from s a := fun t b => tv (P s a) (P t b) in
    at_top (fun s a => sup (from s a)) (fun s a => at_top (from s a) (fun t b => exceeds (P s a) (P t b))).

  Lemma exceeds_policy_range pi pi' s a : 0 <= exceeds_policy pi pi' s a <= 1. Proof. apply exceeds_range. Qed.
  Lemma exceeds_kernel_range P P' s : 0 <= exceeds_kernel P P' s <= 1. Proof. apply exceeds_range. Qed.
  Lemma rows_exceed_range P s : 0 <= rows_exceed P s <= 1. Proof. apply exceeds_range. Qed.
  Lemma dobrushin_range P : 0 <= dobrushin P <= 1.
  Proof. unfold dobrushin. do 2 (rewrite sup_at_top; unfold at_top). apply tv_range. Qed.

  Lemma tv_reached mu nu :
    tv mu nu <= sup (fun (_ : St) (_ : Ac) => mean mu (exceeds mu nu) - mean nu (exceeds mu nu)).
  Proof. rewrite sup_constant. right. apply tv_by_exceeds. Qed.
  Lemma tv_policy_reached pi pi' : tv_policy pi pi' <= sup (fun s (_ : Ac) =>
    mean (pi s) (exceeds_policy pi pi' s) - mean (pi' s) (exceeds_policy pi pi' s)).
  Proof. right. unfold tv_policy. f_equal. apply same_at_sa. intros. apply tv_by_exceeds. Qed.
  Lemma tv_kernel_reached P P' : tv_kernel P P' <= sup (fun s a =>
    mean (P s a) (exceeds_kernel P P') - mean (P' s a) (exceeds_kernel P P')).
  Proof.
    unfold tv_kernel. rewrite sup_at_top at 1. unfold at_top. rewrite tv_by_exceeds.
    apply (sup_ge (fun s a => mean (P s a) (exceeds_kernel P P') - mean (P' s a) (exceeds_kernel P P'))).
  Qed.
  Lemma span_ge q s a t b : q s a - q t b <= span q.
  Proof. rewrite span_by_sup. apply Rplus_le_compat; [apply sup_ge | apply (sup_ge (fun s a => - q s a))]. Qed.
  Lemma dobrushin_reached P : dobrushin P <= span (fun s a => mean (P s a) (rows_exceed P)).
  Proof.
    unfold dobrushin. rewrite sup_at_top. unfold at_top. rewrite sup_at_top. unfold at_top.
    rewrite tv_by_exceeds. apply (span_ge (fun s a => mean (P s a) (rows_exceed P))).
  Qed.

  Lemma rule_mixing P v : span (fun s a => mean (P s a) v) <= dobrushin P * span (fun s (_ : Ac) => v s).
  Proof.
    enough (forall s a t b, mean (P s a) v - mean (P t b) v <= dobrushin P * span (fun s (_ : Ac) => v s)) as H.
    { rewrite span_by_sup at 1. rewrite !sup_at_top. apply H. }
    intros s a t b. assert (tv (P s a) (P t b) <= dobrushin P) as near.
    { apply (Rle_trans _ _ _ (sup_ge (fun t b => tv (P s a) (P t b)) t b)).
      apply (sup_ge (fun s a => sup (fun t b => tv (P s a) (P t b)))). }
    rewrite (coupling _ _ _ v near). rewrite tv_symmetric in near.
    rewrite (coupling _ _ _ v near), (common_symmetric (P t b)).
    enough (forall mu nu, mean mu v <= mean nu v + span (fun s (_ : Ac) => v s)) as apart.
    { specialize (apart (remainder (dobrushin P) (P s a) (P t b)) (remainder (dobrushin P) (P t b) (P s a))).
      pose proof (dobrushin_range P). nra. }
    intros mu nu. apply (Rle_trans _ _ _ (mean_below_largest mu v)). rewrite largest_attained.
    rewrite <- (mean_constant nu (v _)). apply mean_shift. intros x.
    pose proof (span_ge (fun s _ => v s) (argmax v) a x a). simpl in *. lra.
  Qed.
End MDP.

(** * The rules that have no premise, at the state s and the action a, where their terms are defined *)

Ltac by_Bellman s a :=
  lazymatch goal with
  | |- _ /\ _ => split; by_Bellman s a
  | |- value _ _ _ _ _ = _ => now apply rule_value
  | |- optimal_value _ _ _ _ = _ => now apply rule_optimal_value
  | |- _ <= best ?q _ => exact (rule_greedy q s a)
  | |- _ -> iterate ?P ?r ?g ?v ?n ?pi _ = _ => apply (rule_iterate P r g v n pi s); is_whole
  | |- _ -> optimal_iterate ?P ?r ?g ?v ?n _ = _ => apply (rule_optimal_iterate P r g v n s); is_whole
  | |- _ -> mean (?P _ _) ?v = _ => now refine (@rule_episodic _ _ P _ v s a)
  end.
Ltac by_Extremum s a :=
  split; lazymatch goal with |- _ <= sup ?q => exact (sup_ge q s a) | |- _ = sup ?q => exact (sup_attained q) end.
Ltac by_Coupling s a :=
  lazymatch goal with
  | |- mean _ ?f = (1 - tv_kernel ?P ?Q) * _ + _ => exact (rule_tv_kernel P Q f s a)
  | |- mean _ ?f = (1 - tv_policy ?P ?Q) * _ + _ => exact (rule_tv_policy P Q f s a)
  | |- _ => apply coupling, Rle_refl
  end.
Ltac by_Define s a :=
  lazymatch goal with
  | |- mean _ _ = _ => now apply rule_occupancy
  | |- _ = _ => etransitivity; [apply rule_tilt; auto | apply mean_eq; intros; unfold Rdiv; ring]
  | |- tv _ _ <= _ => apply tv_reached
  | |- tv_policy _ _ <= _ => apply tv_policy_reached
  | |- tv_kernel _ _ <= _ => apply tv_kernel_reached
  | |- dobrushin _ <= _ => apply dobrushin_reached
  end.
Ltac by_Mixing s a := apply rule_mixing.
Ltac by_Jensen s a :=
  lazymatch goal with
  | |- mean ?d ?f ^ 2 <= _ => exact (jensen_square d f)
  | |- exp (mean ?d ?f) <= _ => exact (jensen_exp d f)
  | |- _ <= ln (mean ?d ?f) => apply (jensen_ln d f); auto
  | |- _ <= mean ?d ?f ** _ => apply (jensen_root d f); intros; lra || (apply root_defined; auto)
  end.
