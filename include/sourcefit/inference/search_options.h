#pragma once

namespace sourcefit {

/// The numbers that decide among models. A penalty is −log of prior odds, and scores are in nats.
struct SearchOptions {
  // Prior odds of the models.

  /// Of one more spot: the search tries many positions, and most data hold few sources.
  double spot_penalty = 3;
  /// Of a spot that is not round or not Gaussian: as likely as not.
  double shape_penalty = 0.7;
  /// Of heavy tails, which are rare, and which a few sensors cannot tell from a wider spot.
  double heavy_tail_penalty = 4;
  /// Of a background, or of a region with a level of its own, beside other components.
  double component_penalty = 1;
  /// Of one more change point of a source: a third of the sources that have changed do so again.
  double change_point_penalty = 1;
  /// Of an adaptive prior, beyond its optimism, which random probes estimate only roughly.
  double adaptation_penalty = 5;
  /// Of an offset in each sensor of a log, which a constant source could imitate.
  double sensor_offset_penalty = 3;
  /// Of a sensor that is noisier than the others: one in a hundred is, by any of many factors.
  double noisy_sensor_penalty = 7;
  /// Of noise that varies with the signal, and of correlated noise. With six and two free parameters, white
  /// noise gains as much about once in a thousand data sets.
  double heteroscedasticity_penalty = 11;
  double correlation_penalty = 6;
  /// The fraction of bad sensors has a beta prior with these counts: about 1%, and often none or many.
  double prior_bad_sensor_count = 0.3;
  double prior_good_sensor_count = 30;

  // Pruning.

  /// A candidate this far behind the best has under 1% of the posterior, and changes no figure.
  double pruning_log_odds = 4.6;
  /// One this far behind is not refitted, which would gain it a few nats at most.
  double refit_log_odds = 10;
  /// Odds of 150 to 1, at which a model is preferred without further trials.
  double decisive_log_odds = 5;
  /// A smaller improvement is within the tolerance of the optimisers.
  double min_improvement = 0.5;
  /// A greedy step is slow if it leaves this fraction of the gap to the best candidate.
  double slow_step_gap_fraction = 0.75;
  /// After so many slow steps, spots are only approximating a field.
  int max_slow_steps = 2;
  /// In fits of rank 1,000. A wrong equation would otherwise be pursued for minutes, without gain.
  double work_budget = 90;
  /// Of updates of the problem. A search that converges takes about ten.
  int max_updates = 60;

  // Proposals.

  /// A spot is tried where it promises this reduction of the misfit; a smaller one never repays its
  /// penalties.
  double min_spot_gain = 4.5;
  /// A spot whose strength is so many standard deviations from 0 repays them, and its removal is not tried.
  double certain_spot_z_score = 4;
  /// More spots than this are better described by a field. Twice as many are allowed under `points`.
  int max_spots = 12;
  /// Among several spots, one that is wider than this fraction of the diameter only approximates a field.
  double wide_spot_fraction = 0.2;
  /// Spots are seeded in a field whose (∫f²)²/(|Ω|∫f⁴) is below this. A random field has a third.
  double localized_participation_ratio = 0.28;
  /// From so few sensors, the smooth fit is too blurred to show whether there are spots.
  int sparse_sensor_count = 60;
  /// A field with more degrees of freedom than this resolves any spot by itself.
  double high_rank_degrees_of_freedom = 250;
  /// In three dimensions, as many leave few along each axis.
  double high_rank_degrees_of_freedom_3d = 600;
  /// A model with under this fraction of the smooth field's degrees of freedom, and a decisive lead, leaves
  /// nothing for a larger basis or an adaptive prior to gain.
  double parsimonious_fraction = 0.35;
  /// A frame whose observations correlate so well with the first frame's starts from its candidates.
  double warm_start_correlation = 0.97;

  // Resolution.

  /// The fraction of a projection basis that a fit may resolve before it misses signal outside the basis.
  double saturated_fraction = 0.6;
  /// The same for cosines in time, of which a third serve the padding.
  double saturated_history_fraction = 0.45;
  /// The same for products in space and time, where both are padded.
  double saturated_product_fraction = 0.3;
  /// A change of z below this, in σ, changes no choice of model.
  double defect_tolerance = 3;
  /// A mesh is refined when its error in f passes this fraction of the noise's, and adds a sixth to the
  /// total.
  double element_error_fraction = 0.6;

  // Outliers and noise.

  /// An observation this many deviations off is examined as an outlier. Noise is so once in 30,000.
  double outlier_candidate_z_score = 4.15;
  /// So is one that spots fit so closely that 1 − leverage is below this.
  double min_one_minus_leverage = 0.05;
  /// One this far off is removed at once: its variance would exceed the precision of the others.
  double gross_outlier_z_score = 1000;
  /// A simpler candidate may propose a noise model if its noise variance is at most this multiple of the
  /// best one's. What the best explains beyond it is then no larger than the noise.
  double hidden_noise_variance_ratio = 3;
  /// A sensor with this multiple of the median variance gets a variance of its own; chance gives less.
  double noisy_sensor_variance_ratio = 6;
  /// With four times the usual deviation it has next to no weight, and is reported as bad.
  double bad_sensor_variance_ratio = 16;
  /// σ is never below this fraction of the observations' spread: the equation is not solved more exactly.
  double min_relative_noise = 2e-5;
  /// Residuals below this fraction of the spread are discretisation error, and neither noise nor outliers.
  double discretization_error_fraction = 5e-4;
  /// So is a residual within this multiple of the estimated element error at its sensor.
  double element_error_factor = 2;

  // The posterior's summary.

  /// Where no field was found, there may be one of which the data would resolve so many degrees of freedom.
  double undetected_degrees_of_freedom = 2;
  /// The data give a scale for f once some model leads a uniform source by this much.
  double resolving_log_odds = 3;
  /// An entry of `sources` is this many standard deviations from 0.
  double significant_z_score = 3.5;
  /// Or its history is this many at some time: noise has a few hundred trials.
  double significant_peak_z_score = 5;
  /// Under the prior `points`: a spot that only a tenth of the posterior has stays below this.
  double requested_spot_z_score = 0.35;
  /// Two peaks are one source when the saddle between them is above this fraction of the lower.
  double merging_saddle_fraction = 0.55;
  /// Or when their distance is below this multiple of the sum of their widths, as for the arms of an L.
  double merging_distance_in_widths = 1.55;
  /// A peak at the foot of another is its side lobe when it has less than this fraction of its strength.
  double side_lobe_fraction = 0.1;
};

inline constexpr SearchOptions search_options;

}  // namespace sourcefit
