// P(correct) = guess + (1 - guess - slip) F(slope * ability - threshold), joint or marginal,
// and beside such items graded or partial-credit ones.
// Model, priors and form are data, so that one compile serves them all.
//
// The speed rests on stanc --O1 keeping every variable as a struct of arrays, which it gives up
// on meeting append_row, or a single index in a loop: hence sum(x[g:g]) for x[g].
data {
  int<lower=1> n_items;
  int<lower=0, upper=1> logistic_link;
  real<lower=0> link_scale;

  // The joint form. Answers come in bins: the wrong ones to each item, then the right ones.
  int<lower=0> n_persons;
  array[2 * n_items] int<lower=0> bin_size;
  array[sum(bin_size)] int<lower=1, upper=n_persons> person;

  // Items with three or more categories. backends/steps.py describes their steps and bins.
  int<lower=0, upper=1> graded;
  int<lower=0, upper=n_items> n_ordered;
  int<lower=0> n_steps;
  int<lower=0> n_free_steps;
  int<lower=0> n_free_later;  // leaving out each item's first
  array[n_ordered] int<lower=1> first_step;
  array[n_steps] int<lower=1> step_item;
  array[n_free_steps] int<lower=1> free_step;
  array[n_free_steps] int<lower=1> step_axis;
  array[n_free_later] int<lower=1> free_later;
  vector[n_steps] fixed_step;
  int<lower=0> n_ratings;
  array[n_ratings > 0 ? (graded ? 2 * n_steps : n_ordered) : 0] int<lower=0> rating_size;
  array[n_ratings] int<lower=1, upper=n_persons> rater;
  vector[n_ratings] rating;
  vector[n_ratings > 0 ? n_steps : 0] step_counts;  // of the category that each leads into

  // The marginal form. The patterns' log-likelihoods at the nodes are design * log_terms.
  int<lower=0> n_nodes;  // 0 asks for the joint form
  int<lower=0> n_patterns;
  int<lower=0, upper=n_items> n_partial;
  row_vector[n_nodes] nodes;
  vector[n_nodes] weights;
  real least_log_sd;  // of a population that these nodes can sum over
  vector[n_patterns] counts;
  array[n_partial] int<lower=1, upper=n_items> partial;  // the items that someone left out
  // Its last columns are each group's indicator, and that times each covariate.
  int<lower=0> n_columns;
  array[n_columns] int<lower=1> column_group;
  array[n_columns] int<lower=1> column_effect;
  matrix[n_patterns, n_items + n_partial + 1 + n_steps - n_ordered + n_columns] design;
  real<lower=0> temper;  // above 1 for a test so long that its likelihood could underflow
  // Its coordinates are whitened by a normal approximation, or with many items only scaled.
  int<lower=0> n_centred;
  int<lower=0> n_rotated;
  int<lower=0> n_scaled;
  vector[n_centred] centre;
  matrix[n_rotated, n_rotated] rotation;
  vector[n_scaled] scales;

  // A free population. The effects are the groups' means, and then the covariates' coefficients.
  int<lower=0> n_groups;  // 0 for standard normal abilities
  int<lower=0> n_covariates;
  int<lower=0> n_cells;  // persons or patterns
  array[n_cells] int<lower=1, upper=n_groups> group;
  matrix[n_cells, n_covariates] covariates;
  int<lower=0> n_sds;
  int<lower=0> n_effects;
  array[n_sds] int<lower=1> sd_group;  // those that are free
  array[n_effects] int<lower=1> effect_row;
  vector[2] population_prior;  // the SDs of a log SD and of an effect

  int<lower=0, upper=n_items> n_slopes;
  int<lower=0, upper=n_items> n_thresholds;
  array[n_slopes] int<lower=1, upper=n_items> slope_item;
  array[n_thresholds] int<lower=1, upper=n_items> threshold_item;
  vector[n_items] fixed_slope;
  vector[n_items] fixed_location;
  int<lower=0, upper=n_items> n_guesses;
  int<lower=0, upper=n_items> n_slips;
  array[n_guesses] int<lower=1, upper=n_items> guess_item;  // the items whose guess is free
  array[n_slips] int<lower=1, upper=n_items> slip_item;
  vector[n_items] fixed_guess;  // 0 where free
  vector[n_items] fixed_slip;

  int<lower=0, upper=1> slope_is_log_normal;
  int<lower=0, upper=1> on_difficulty;
  int<lower=0, upper=1> guess_is_beta;
  int<lower=0, upper=1> slip_is_beta;
  vector[2] slope_prior;
  vector[2] location_prior;
  vector[2] guess_prior;
  vector[2] slip_prior;
  // What each prior's mean and SD are worth in items, if they are learned; otherwise 0.
  array[4] vector[2] prior_weights;
}
transformed data {
  array[4] int learned;
  for (p in 1:4) {
    learned[p] = prior_weights[p, 2] > 0;
  }
  int n_locations = n_thresholds + n_free_later;
  vector[4] mean_weight = to_vector(prior_weights[:, 1]) + [n_slopes, n_locations, n_guesses, n_slips]';
  vector[4] sd_weight = to_vector(prior_weights[:, 2]) + [n_slopes, n_locations, n_guesses, n_slips]';
  vector[4] scatter = to_vector(prior_weights[:, 2])
                      .* square([slope_prior[2], location_prior[2], guess_prior[2], slip_prior[2]]');
  real tiny = 1e-300;  // keeps a logarithm finite where the curve underflows
  int n_bins = 2 * n_items;
  int n_logs = n_slopes + n_sds;
  int n_lines = n_logs + n_thresholds + n_effects;
  int n_free = n_lines + n_guesses + n_slips + n_free_later;
  int plain_logistic = logistic_link && n_guesses + n_slips == 0 && max(fixed_guess + fixed_slip) == 0;
  int n_binary_terms = n_items + n_partial + 1;
  int n_terms = n_binary_terms + n_steps - n_ordered;
  array[n_ordered] int ordered_item = step_item[first_step];
  array[n_ordered] int ordered_right;  // their bins for the score 1
  array[n_locations] int location_item = append_array(threshold_item, step_item[free_later]);
  array[n_steps] int owner;
  array[n_steps] int next_step;
  array[n_steps - n_ordered] int later_step;
  array[n_ordered] int last_step;
  matrix[n_steps, n_steps] up_to = rep_matrix(0, n_steps, n_steps);
  vector[n_steps] is_first = zeros_vector(n_steps);
  vector[n_steps] is_last = zeros_vector(n_steps);
  for (j in 1:n_ordered) {
    ordered_right[j] = n_items + ordered_item[j];
    last_step[j] = j < n_ordered ? first_step[j + 1] - 1 : n_steps;
    is_first[first_step[j]] = 1;
    is_last[last_step[j]] = 1;
    for (s in first_step[j]:last_step[j]) {
      owner[s] = j;
      next_step[s] = min(s + 1, last_step[j]);
      up_to[s, first_step[j]:s] = ones_row_vector(s - first_step[j] + 1);
      if (s > first_step[j]) {
        later_step[s - j] = s;
      }
    }
  }
  matrix[n_steps, n_steps] under = up_to - identity_matrix(n_steps);
  matrix[n_steps, n_steps] from_on = up_to';
  matrix[n_ordered, n_steps] of_item = from_on[first_step];
  vector[n_steps] category = up_to * ones_vector(n_steps);
  vector[n_steps] is_later = 1 - is_first;
  vector[n_ordered] n_later = of_item * is_later;
  int n_rating_bins = size(rating_size);
  array[n_rating_bins] int rating_end = cumulative_sum(rating_size);
  vector[n_ratings > 0 ? n_steps : 0] passing;
  if (n_ratings > 0) {
    passing = from_on * step_counts;
  }
  vector[n_columns] is_indicator;
  for (c in 1:n_columns) {
    is_indicator[c] = column_effect[c] <= n_groups;
  }
  array[n_bins] int bin_end = cumulative_sum(bin_size);
  array[n_bins] int bin_start;
  array[n_bins] int bin_item;
  for (g in 1:n_bins) {
    bin_start[g] = bin_end[g] - bin_size[g] + 1;
    bin_item[g] = (g - 1) % n_items + 1;
  }
  vector[n_bins] is_right = append_row(zeros_vector(n_items), ones_vector(n_items));
  vector[n_bins] is_wrong = 1 - is_right;
  vector[n_bins] direction = is_right - is_wrong;
  vector[n_items] room = 1 - fixed_guess - fixed_slip;
  matrix[1, n_items] is_complete = rep_matrix(1, 1, n_items);
  for (j in partial) {
    is_complete[1, j] = 0;
  }
}
parameters {
  // backends/coordinates.py describes them. In both forms guess + slip < 1 holds everywhere, so
  // no trajectory can meet a wall.
  vector[n_free + n_persons] position;
}
model {
  vector[n_free] x;
  if (n_rotated > 0) {
    x = centre + rotation * position;
  } else if (n_scaled > 0) {
    x = centre + scales .* position;
  } else {
    x = position[1:n_free];
  }
  vector[n_slopes] free_slope = exp(x[1:n_slopes]);
  vector[n_items] slope = fixed_slope;
  vector[n_items] location = fixed_location;
  slope[slope_item] = free_slope;
  location[threshold_item] = x[(n_logs + 1):(n_logs + n_thresholds)];
  vector[n_guesses] for_guess = x[(n_lines + 1):(n_lines + n_guesses)];
  vector[n_slips] for_slip = x[(n_lines + n_guesses + 1):(n_lines + n_guesses + n_slips)];
  vector[n_items] threshold;
  vector[n_guesses] free_guess;
  vector[n_slips] free_slip;
  vector[n_items] guess = fixed_guess;
  vector[n_items] slip = fixed_slip;
  target += sum(x[1:n_slopes]) + sum(log_inv_logit(for_guess)) + sum(log_inv_logit(for_slip));
  if (n_nodes > 0) {
    // The formulas of ogive.kernels.reparametrisation, where location is t.
    vector[n_guesses] down = 0.1 * log1p_exp(for_guess);
    vector[n_slips] up = 0.1 * log1p_exp(for_slip);
    vector[n_guesses] inside = inv_logit(location[guess_item]);
    vector[n_slips] outside = inv_logit(-location[slip_item]);
    vector[n_items] stretch = sqrt(square(slope) + square(link_scale)) / 1.7;
    vector[n_items] all_down = zeros_vector(n_items);
    vector[n_items] all_up = zeros_vector(n_items);
    all_down[guess_item] = down;
    all_up[slip_item] = up;
    threshold = stretch .* (all_down - all_up - location);
    free_guess = -room[guess_item] .* inside .* expm1(-down);
    free_slip = -room[slip_item] .* outside .* expm1(-up);
    guess[guess_item] = free_guess;
    slip[slip_item] = free_slip;
    target += sum(log(stretch .* (1 - guess - slip))) + sum(log(inside)) + sum(log(outside));
  } else {
    threshold = location;
    free_guess = inv_logit(for_guess) .* room[guess_item];
    guess[guess_item] = free_guess;
    vector[n_slips] slip_room = 1 - guess[slip_item];
    free_slip = inv_logit(for_slip) .* slip_room;
    slip[slip_item] = free_slip;
    target += sum(log1m_inv_logit(for_guess)) + sum(log1m_inv_logit(for_slip) + log(slip_room));
  }

  vector[n_steps] step = fixed_step;
  vector[n_locations] free_threshold;
  if (n_steps > 0) {
    step[free_step] = x[step_axis];
    if (n_nodes > 0) {
      // The formulas of ogive.kernels.ordered_item.
      vector[n_steps] reach = sqrt(square(slope[step_item]) + square(link_scale)) / 1.7;
      target += dot_product(is_later, log(reach));
      if (graded) {
        vector[n_steps] odds = exp(step);
        vector[n_steps] log_below = log1p(under * odds);
        vector[n_steps] log_above = log(from_on * odds);
        target += sum(step - log_below - log_above) + dot_product(n_later, log1p(of_item * odds));
        step = reach .* (log_below - log_above);
      } else {
        step = -reach .* step;
      }
    } else if (graded) {
      target += dot_product(is_later, step);
      step = up_to * (is_first .* step + is_later .* exp(step));
    }
    threshold[ordered_item] = step[first_step];
    free_threshold[1:n_thresholds] = threshold[threshold_item];
    free_threshold[(n_thresholds + 1):n_locations] = step[free_later];
  } else {
    free_threshold = threshold[threshold_item];
  }

  // A learned prior's mean and SD are integrated out, which leaves a multivariate t density.
  // It is written out four times, since a function's argument would not be a struct of arrays.
  if (learned[1]) {
    vector[n_slopes] gap = x[1:n_slopes] - slope_prior[1];
    target += -sd_weight[1] / 2 * log(scatter[1] + dot_self(gap) - square(sum(gap)) / mean_weight[1]);
    target += -sum(gap);
  } else if (slope_is_log_normal) {
    free_slope ~ lognormal(slope_prior[1], slope_prior[2]);
  } else {
    free_slope ~ normal(slope_prior[1], slope_prior[2]);
  }
  if (learned[2]) {
    vector[n_locations] gap = free_threshold - location_prior[1];
    target += -sd_weight[2] / 2 * log(scatter[2] + dot_self(gap) - square(sum(gap)) / mean_weight[2]);
  } else if (on_difficulty) {
    target += normal_lupdf(free_threshold ./ slope[location_item] | location_prior[1], location_prior[2]);
    target += -sum(log(slope[location_item]));
  } else {
    free_threshold ~ normal(location_prior[1], location_prior[2]);
  }
  if (guess_is_beta) {
    free_guess ~ beta(guess_prior[1], guess_prior[2]);
  } else {
    vector[n_guesses] gap = log(free_guess) - log1m(free_guess) - guess_prior[1];
    if (learned[3]) {
      target += -sd_weight[3] / 2 * log(scatter[3] + dot_self(gap) - square(sum(gap)) / mean_weight[3]);
    } else {
      gap ~ normal(0, guess_prior[2]);
    }
    target += -sum(log(free_guess) + log1m(free_guess));
  }
  if (slip_is_beta) {
    free_slip ~ beta(slip_prior[1], slip_prior[2]);
  } else {
    vector[n_slips] gap = log(free_slip) - log1m(free_slip) - slip_prior[1];
    if (learned[4]) {
      target += -sd_weight[4] / 2 * log(scatter[4] + dot_self(gap) - square(sum(gap)) / mean_weight[4]);
    } else {
      gap ~ normal(0, slip_prior[2]);
    }
    target += -sum(log(free_slip) + log1m(free_slip));
  }

  vector[n_groups] log_sd = zeros_vector(n_groups);
  vector[n_groups + n_covariates] effect = zeros_vector(n_groups + n_covariates);
  vector[n_cells] centre_of_cell;
  if (n_groups > 0) {
    log_sd[sd_group] = x[(n_slopes + 1):n_logs];
    effect[effect_row] = x[(n_logs + n_thresholds + 1):n_lines];
    log_sd ~ normal(0, population_prior[1]);
    effect ~ normal(0, population_prior[2]);
    if (n_covariates > 0) {
      centre_of_cell = effect[group] + covariates * effect[(n_groups + 1):(n_groups + n_covariates)];
    } else {
      centre_of_cell = effect[group];
    }
  }

  // A wrong answer is a right one on the mirrored curve, so nothing is subtracted from 1.
  vector[n_bins] scale = direction .* slope[bin_item];
  vector[n_bins] shift = -direction .* threshold[bin_item];
  vector[n_bins] least = is_right .* guess[bin_item] + is_wrong .* slip[bin_item] + tiny;
  vector[n_bins] span = (1 - guess - slip)[bin_item];

  if (n_nodes > 0) {
    matrix[n_bins, n_nodes] linear = scale * nodes + rep_matrix(shift, n_nodes);
    matrix[n_bins, n_nodes] curve;
    if (logistic_link) {
      curve = inv_logit(linear);
    } else {
      curve = Phi(linear);
    }
    matrix[n_bins, n_nodes] log_probability
        = log(rep_matrix(least, n_nodes) + diag_pre_multiply(span, curve));
    matrix[n_terms + n_columns, n_nodes] log_terms;
    if (n_steps > 0) {
      matrix[n_ordered, n_nodes] log_lowest;
      matrix[n_steps, n_nodes] log_odds;  // of each category against the lowest
      if (graded) {
        matrix[n_steps, n_nodes] line = slope[step_item] * nodes - rep_matrix(step, n_nodes);
        matrix[n_steps, n_nodes] fails = inv_logit(-line);
        log_lowest = log(fails[first_step] + tiny);
        log_odds = log(inv_logit(line) .* (diag_pre_multiply(-expm1(step - step[next_step]), fails[next_step])
                                           + rep_matrix(is_last, n_nodes)) + tiny) - log_lowest[owner];
      } else {
        log_odds = (category .* slope[step_item]) * nodes - rep_matrix(up_to * step, n_nodes);
        log_lowest = -log1p(of_item * exp(log_odds));
      }
      log_probability[ordered_item] = log_lowest;
      log_probability[ordered_right] = log_lowest + log_odds[first_step];
      log_terms[(n_binary_terms + 1):n_terms] = log_odds[later_step];
    }
    matrix[n_items, n_nodes] log_wrong = log_probability[1:n_items];
    log_terms[1:n_items] = log_probability[(n_items + 1):n_bins] - log_wrong;
    if (n_partial > 0) {
      log_terms[(n_items + 1):(n_binary_terms - 1)] = log_wrong[partial];
    }
    log_terms[n_binary_terms:n_binary_terms] = is_complete * log_wrong;
    if (n_groups > 0) {
      // A normal's log density, less the standard normal's, is a quadratic in ability.
      log_sd = (log_sd + least_log_sd + abs(log_sd - least_log_sd)) / 2;  // the larger
      vector[n_groups] precision = exp(-2 * log_sd);
      log_terms[(n_terms + 1):(n_terms + n_columns)]
          = (effect[column_effect] .* precision[column_group]) * nodes
            + (is_indicator .* (1 - precision[column_group])) * (square(nodes) / 2);
      target += -dot_product(counts, log_sd[group] + square(centre_of_cell) .* precision[group] / 2);
    }
    if (temper <= 1) {
      target += dot_product(counts, log(exp(design * log_terms) * weights));
    } else {
      // A soft maximum rescales each pattern and cancels exactly; max() would need a loop.
      matrix[n_patterns, n_nodes] by_node = design * log_terms;
      vector[n_patterns] peak = temper * log(exp(by_node / temper) * weights);
      matrix[n_patterns, n_nodes] rescaled = exp(by_node - rep_matrix(peak, n_nodes));
      target += dot_product(counts, peak + log(rescaled * weights));
    }
  } else {
    vector[n_persons] ability = position[(n_free + 1):(n_free + n_persons)];
    if (n_groups > 0) {
      ability ~ normal(centre_of_cell, exp(log_sd)[group]);
    } else {
      ability ~ std_normal();
    }
    if (n_ratings > 0 && graded) {
      // Stan's ordered_logistic is this density, but takes over twice as long.
      target += dot_product(step_counts, log(is_last - expm1(step - step[next_step])));
      for (g in 1:n_rating_bins) {
        int s = (g - 1) % n_steps + 1;
        vector[rating_size[g]] own = ability[rater[(rating_end[g] - rating_size[g] + 1):rating_end[g]]];
        target += bernoulli_logit_lupmf(g > n_steps | fma(sum(slope[step_item[s:s]]), own, -sum(step[s:s])));
      }
    } else if (n_ratings > 0) {
      vector[n_steps] summed = up_to * step;
      target += -dot_product(passing, step);
      for (g in 1:n_ordered) {
        int from = rating_end[g] - rating_size[g] + 1;
        vector[rating_size[g]] line = sum(slope[ordered_item[g:g]]) * ability[rater[from:rating_end[g]]];
        target += dot_product(rating[from:rating_end[g]], line)
                  - sum(log1p(exp(line * category[first_step[g]:last_step[g]]') * exp(-summed[first_step[g]:last_step[g]])));
      }
    }
    for (g in 1:n_bins) {
      if (bin_size[g] == 0) {
        continue;
      }
      vector[bin_size[g]] linear
          = fma(sum(scale[g:g]), ability[person[bin_start[g]:bin_end[g]]], sum(shift[g:g]));
      if (plain_logistic) {
        target += bernoulli_logit_lupmf(1 | linear);
      } else if (logistic_link) {
        target += sum(log(fma(sum(span[g:g]), inv_logit(linear), sum(least[g:g]))));
      } else {
        target += sum(log(fma(sum(span[g:g]), Phi(linear), sum(least[g:g]))));
      }
    }
  }
}
