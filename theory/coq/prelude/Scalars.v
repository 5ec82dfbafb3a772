(* Integers, powers, logarithms and finite sums, with the checker's axioms about them. *)
From Farsighted Require Export Arithmetic.

(** * Integers *)

Lemma Int_part_IZR z : Int_part (IZR z) = z.
Proof. unfold Int_part. rewrite <- (tech_up (IZR z) (z + 1)); rewrite ?plus_IZR; lia || lra. Qed.
Lemma count_INR n : count (INR n) = n.
Proof. unfold count. now rewrite Int_part_INR, Nat2Z.id. Qed.

Lemma whole_IZR z : whole (IZR z). Proof. now exists z. Qed.
Lemma whole_INR n : whole (INR n). Proof. rewrite INR_IZR_INZ. apply whole_IZR. Qed.
Lemma whole_plus x y : whole x -> whole y -> whole (x + y).
Proof. intros [m ->] [n ->]. exists (m + n)%Z. now rewrite plus_IZR. Qed.
Lemma whole_times x y : whole x -> whole y -> whole (x * y).
Proof. intros [m ->] [n ->]. exists (m * n)%Z. now rewrite mult_IZR. Qed.
Lemma whole_opposite x : whole x -> whole (- x).
Proof. intros [m ->]. exists (- m)%Z. now rewrite opp_IZR. Qed.
Lemma whole_minus x y : whole x -> whole y -> whole (x - y).
Proof. intros. apply whole_plus; auto using whole_opposite. Qed.
Lemma whole_pow x n : whole x -> whole (x ^ n).
Proof. intros. induction n; [apply whole_IZR | now apply whole_times]. Qed.
Lemma whole_floor x : whole (floor x). Proof. apply whole_IZR. Qed.
Lemma whole_ceiling x : whole (ceiling x). Proof. apply whole_opposite, whole_floor. Qed.
Lemma whole_equal {x y} : x = y -> whole y -> whole x. Proof. now intros ->. Qed.

Ltac is_whole :=
  repeat lazymatch goal with
  | |- whole (_ + _) => apply whole_plus
  | |- whole (_ - _) => apply whole_minus
  | |- whole (_ * _) => apply whole_times
  | |- whole (- _) => apply whole_opposite
  | |- whole (_ ^ _) => apply whole_pow
  | |- whole (IZR _) => apply whole_IZR
  | |- whole (INR _) => apply whole_INR
  | |- whole _ => first [assumption | apply whole_floor | apply whole_ceiling]
  | |- _ => assumption
  end.

Lemma whole_gap {x} : whole x -> x <= -1 \/ x = 0 \/ 1 <= x.
Proof.
  intros [z ->]. assert (z <= -1 \/ z = 0 \/ 1 <= z)%Z as [?%IZR_le | [-> | ?%IZR_le]] by lia; lra.
Qed.
Lemma natural x : whole x -> 0 <= x -> exists n, x = INR n.
Proof. intros [z ->] ?%le_IZR. exists (Z.to_nat z). now rewrite INR_IZR_INZ, Z2Nat.id. Qed.

Lemma rule_induction (P : real -> Prop) low high : whole low -> whole high -> low <= high ->
  P low -> (forall k, whole k -> low <= k < high -> P k -> P (k + 1)) -> P high.
Proof.
  intros L H order base step. destruct (natural (high - low)) as [n N]; [is_whole | lra |].
  enough (forall k, INR k <= INR n -> P (low + INR k)) as upto.
  { replace high with (low + INR n) by lra. apply upto. lra. }
  induction k as [| k before]; [now rewrite Rplus_0_r |].
  rewrite S_INR, <- Rplus_assoc. intros. pose proof (pos_INR k).
  apply step; [is_whole | lra | apply before; lra].
Qed.

(** * Powers *)

Lemma power_IZR b z : b ** IZR z = powerRZ b z.
Proof. unfold power, floor. rewrite Int_part_IZR. now destruct Req_EM_T. Qed.
Lemma power_INR b n : b ** INR n = b ^ n.
Proof. now rewrite INR_IZR_INZ, power_IZR, pow_powerRZ. Qed.
Lemma power_exp b x : 0 < b -> b ** x = exp (x * ln b).
Proof.
  intros. unfold power. destruct Req_EM_T as [integer |]; [| now destruct Rlt_dec].
  rewrite powerRZ_Rpower by trivial. now rewrite integer at 2.
Qed.
Lemma power_elsewhere b x : b <= 0 -> ~ whole x -> b ** x = 0.
Proof.
  intros B X. unfold power. destruct Req_EM_T as [integer |]; [| destruct Rlt_dec; lra].
  destruct X. rewrite integer. apply whole_floor.
Qed.
Lemma exp_as_power x : exp x = exp 1 ** x.
Proof. now rewrite (power_exp _ _ (exp_pos 1)), ln_exp, Rmult_1_r. Qed.
Lemma power_of_one x : 1 ** x = 1.
Proof. now rewrite (power_exp _ _ Rlt_0_1), ln_1, Rmult_0_r, exp_0. Qed.
Lemma power_zero b : b ** 0 = 1. Proof. apply power_IZR. Qed.
Lemma power_one b : b ** 1 = b. Proof. rewrite power_IZR. simpl. ring. Qed.
Lemma power_of_zero x : 0 < x -> 0 ** x = 0.
Proof.
  intros X. destruct (classic (whole x)) as [W | W]; [| apply power_elsewhere; trivial; lra].
  destruct (natural x W) as [[| n] ->]; [lra | simpl in X; lra |]. rewrite power_INR. simpl. ring.
Qed.
Lemma power_opposite b x : 0 < b \/ whole x -> b ** (- x) = / b ** x.
Proof.
  intros [B | [z ->]].
  - now rewrite !power_exp, Ropp_mult_distr_l_reverse, exp_Ropp.
  - rewrite <- opp_IZR, !power_IZR. apply powerRZ_neg'.
Qed.
Lemma whole_cases x : whole x -> exists n, x = INR n \/ x = - INR (S n).
Proof.
  intros W. destruct (Rle_dec 0 x) as [X | X].
  - destruct (natural x W X) as [n N]. eauto.
  - destruct (natural (- x)) as [[| n] N]; [is_whole | lra | simpl in N; lra | exists n; lra].
Qed.
Lemma power_size b x : b <> 0 -> Rabs (b ** x) <= Rabs b ** x.
Proof.
  intros B. destruct (classic (whole x)) as [[n [-> | ->]]%whole_cases | W].
  - rewrite !power_INR, RPow_abs. lra.
  - rewrite !power_opposite, !power_INR, RPow_abs, Rabs_inv by (right; is_whole). lra.
  - pose proof (exp_pos (x * ln (Rabs b))) as positive.
    rewrite <- power_exp in positive by now apply Rabs_pos_lt.
    destruct (Rle_dec b 0).
    + rewrite power_elsewhere, Rabs_R0 by trivial. lra.
    + rewrite (Rabs_pos_eq b) in * by lra. rewrite Rabs_pos_eq; lra.
Qed.

(* Exponents add where the powers are defined. [splits b x y] says that b ** x is defined, and y. *)
Definition splits b x y := power_defined b x /\ b ** x = y.
Lemma splits_unit {b x} : power_defined b x -> splits b x (b ** x). Proof. now split. Qed.
Lemma splits_zero b : splits b 0 1.
Proof. split; [do 2 right; split; [is_whole | lra] | apply power_zero]. Qed.
Lemma splits_one b : splits b 1 b.
Proof. split; [do 2 right; split; [is_whole | lra] | apply power_one]. Qed.
Lemma splits_plus {b x y u v} : splits b x u -> splits b y v -> splits b (x + y) (u * v).
Proof.
  intros [X <-] [Y <-]. destruct (total_order_T 0 b) as [[| <-] |].
  - split; [now left |]. now rewrite !power_exp, Rmult_plus_distr_r, exp_plus.
  - assert (0 <= x /\ 0 <= y) as [[| <-] ?] by (unfold power_defined in *; lra).
    + split; [right; left; lra |]. rewrite (power_of_zero x), power_of_zero; lra.
    + rewrite Rplus_0_l, power_zero. split; [trivial | ring].
  - destruct X as [| [| [[i ->] _]]], Y as [| [| [[j ->] _]]]; try lra.
    split; [do 2 right; split; [is_whole | lra] |].
    rewrite <- plus_IZR, !power_IZR. apply powerRZ_add. lra.
Qed.
Lemma splits_times n {b x u} : splits b x u -> splits b (IZR (Z.of_nat n) * x) (u ^ n).
Proof.
  intros X. rewrite <- INR_IZR_INZ. induction n as [| n before]; [rewrite Rmult_0_l; apply splits_zero |].
  replace (INR (S n) * x) with (x + INR n * x) by (rewrite S_INR; ring). now apply splits_plus.
Qed.
Lemma splits_same {b x y u v} : splits b x u -> splits b y v -> x = y -> u = v.
Proof. now intros [_ <-] [_ <-] ->. Qed.
Lemma splits_opposite {b x u} : b <> 0 -> splits b x u -> splits b (- x) (/ u).
Proof.
  intros B [X <-]. assert (0 < b \/ whole x) as either by (unfold power_defined in X; tauto).
  split; [| now apply power_opposite].
  destruct either; [now left | do 2 right; split; [is_whole | auto]].
Qed.
Lemma splits_as {b x u} y : splits b x u -> y = x -> b ** y = u. Proof. now intros [_ H] ->. Qed.

(** * The checker's axioms about terms. A proof derives the checker's own wording from these. *)

Ltac in_other_words := unfold Rgt; (tauto || lra).

Lemma exp_sign x : (1 < exp x <-> 0 < x) /\ (exp x < 1 <-> x < 0).
Proof. rewrite <- exp_0. repeat split; auto using exp_increasing, exp_lt_inv. Qed.
Lemma exp_tangent x : 1 + x <= exp x. Proof. apply exp_ineq1_le. Qed.
Lemma exp_monotone x y : x <= y -> exp x <= exp y.
Proof. intros [?%exp_increasing | ->]; lra. Qed.

Lemma about_euler : 2 < exp 1 < 3.
Proof.
  split; [pose proof (exp_ineq1 1); lra |].
  pose (root := exp (1 / 6)). assert (0 < root) by apply exp_pos.
  assert (root * exp (- (1 / 6)) = 1) by (unfold root; now rewrite <- exp_plus, Rplus_opp_r, exp_0).
  pose proof (exp_tangent (- (1 / 6))).
  replace (exp 1) with (root ^ 6) by (unfold root; simpl; rewrite Rmult_1_r, <- !exp_plus; f_equal; lra).
  apply Rle_lt_trans with ((6 / 5) ^ 6); [apply pow_incr; nra | lra].
Qed.
Lemma about_ln x : 0 < x -> (0 < ln x <-> 1 < x) /\ (ln x < 0 <-> x < 1).
Proof. intros X. pose proof (exp_sign (ln x)) as sign. rewrite exp_ln in sign by trivial. tauto. Qed.
Lemma about_Rabs x : 0 <= Rabs x /\ (Rabs x = x \/ Rabs x = - x). Proof. split_Rabs; lra. Qed.
Lemma about_Rmax x y : x <= Rmax x y /\ y <= Rmax x y /\ (Rmax x y = x \/ Rmax x y = y).
Proof. unfold Rmax. destruct Rle_dec; lra. Qed.
Lemma about_Rmin x y : Rmin x y <= x /\ Rmin x y <= y /\ (Rmin x y = x \/ Rmin x y = y).
Proof. unfold Rmin. destruct Rle_dec; lra. Qed.
Lemma about_floor x : floor x <= x < floor x + 1.
Proof. pose proof (base_Int_part x). unfold floor. lra. Qed.
Lemma about_ceiling x : ceiling x - 1 < x <= ceiling x.
Proof. pose proof (about_floor (- x)). unfold ceiling. lra. Qed.

Lemma positive_power b x : 0 < b -> 0 < b ** x
  /\ (1 < b ** x <-> (1 < b /\ 0 < x) \/ (b < 1 /\ x < 0))
  /\ (b ** x < 1 <-> (1 < b /\ x < 0) \/ (b < 1 /\ 0 < x)).
Proof.
  intros B. rewrite power_exp by trivial. split; [apply exp_pos |].
  destruct (exp_sign (x * ln b)) as [-> ->], (about_ln b B) as [<- <-].
  destruct (sign_cases x) as [| [|]], (sign_cases (ln b)) as [| [|]]; do 2 split; intros; nra.
Qed.
Lemma vanishing_power b x : power_defined b x -> (b ** x = 0 <-> b = 0 /\ 0 < x).
Proof.
  intros defined. split; [intros zero | intros [-> X]; now apply power_of_zero].
  destruct defined as [B | [| [[z ->] ?]]]; [pose proof (positive_power b x B); lra | trivial |].
  destruct (Req_dec b 0); [| rewrite power_IZR in zero; now apply powerRZ_NOR in zero].
  destruct (Req_dec (IZR z) 0) as [Z |]; [rewrite Z, power_zero in zero |]; lra.
Qed.
Definition about_power b x (defined : power_defined b x) :=
  conj (conj (positive_power b x) (vanishing_power b x defined))
       (conj (fun H : x = 0 => eq_trans (f_equal (power b) H) (power_zero b))
             (fun H : x = 1 => eq_trans (f_equal (power b) H) (power_one b))).

(** * The axioms that a proof cites by name *)

Lemma log_of_e : ln (exp 1) = 1. Proof. apply ln_exp. Qed.
Lemma log_of_product x y : x > 0 -> y > 0 -> ln (x * y) = ln x + ln y. Proof. apply ln_mult. Qed.
Lemma log_of_power b x : b > 0 -> ln (b ** x) = x * ln b.
Proof. intros. now rewrite power_exp, ln_exp. Qed.
Lemma power_step b k : whole k -> k >= 0 -> b ** (1 + k) = b * b ** k.
Proof.
  intros W K. destruct (natural k W) as [n ->]; [lra |]. now rewrite Rplus_comm, <- S_INR, !power_INR.
Qed.

(** * Finite sums *)

Lemma Sum_empty f low high : high < low -> Sum f low high = 0.
Proof.
  intros. unfold Sum, count. pose proof (base_Int_part (high - low + 1)).
  assert (Int_part (high - low + 1) < 1)%Z by (apply lt_IZR; lra).
  now replace (Z.to_nat _) with O by lia.
Qed.
Lemma Sum_of_length n f low high :
  high - low + 1 = INR n -> Sum f low high = first_terms (fun k => f (low + INR k)) n.
Proof. unfold Sum. intros ->. now rewrite count_INR. Qed.
Lemma Sum_last f {low high} : whole low -> whole high -> low <= high ->
  Sum f low high = Sum f low (high - 1) + f high.
Proof.
  intros. destruct (natural (high - low)) as [n N]; [is_whole | lra |].
  rewrite (Sum_of_length (S n)), (Sum_of_length n); rewrite ?S_INR; try lra.
  simpl. do 2 f_equal. lra.
Qed.
Lemma Sum_induction (P : real -> Prop) low high : whole low -> whole high ->
  (forall k, k < low -> P k) -> (forall k, whole k -> low <= k <= high -> P (k - 1) -> P k) -> P high.
Proof.
  intros L H empty step. destruct (Rlt_dec high low); [auto |].
  apply (rule_induction P (low - 1)); is_whole; [lra | apply empty; lra |].
  intros k K range before. pose proof (@whole_gap (high - k) ltac:(is_whole)).
  apply step; [is_whole | lra | now replace (k + 1 - 1) with k by ring].
Qed.
Lemma same_Sum f g {low high low' high'} : low = low' -> high = high' -> whole low' -> whole high' ->
  (forall k, whole k -> low' <= k <= high' -> f k = g k) -> Sum f low high = Sum g low' high'.
Proof.
  intros -> -> L H terms. apply (Sum_induction (fun k => Sum f low' k = Sum g low' k) low'); trivial.
  - intros. now rewrite !Sum_empty.
  - intros k K range before. now rewrite !(Sum_last _ L K), before, terms.
Qed.
