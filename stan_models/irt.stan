// P(correct) = guess + (1 - guess - slip) F(slope * ability - threshold), joint or marginal.
// Model, priors and form are data, so that one compile serves them all.
//
// The speed rests on stanc --O1 keeping every variable as a struct of arrays, which it gives up
// on meeting append_row, or a single index in a loop: hence sum(x[g:g]) for x[g].
data {
  int<lower=1> n_items;
  int<lower=0, upper=1> logistic_link;

  // The joint form. Answers come in bins: the wrong ones to each item, then the right ones.
  int<lower=0> n_persons;
  array[2 * n_items] int<lower=0> bin_size;
  array[sum(bin_size)] int<lower=1, upper=n_persons> person;

  // The marginal form. The patterns' log-likelihoods at the nodes are design * log_terms.
  int<lower=0> n_nodes;  // 0 asks for the joint form
  int<lower=0> n_patterns;
  int<lower=0, upper=n_items> n_partial;
  row_vector[n_nodes] nodes;
  vector[n_nodes] weights;
  vector[n_patterns] counts;
  array[n_partial] int<lower=1, upper=n_items> partial;  // the items that someone left out
  matrix[n_patterns, n_items + n_partial + 1] design;
  real<lower=0> temper;  // above 1 for a test so long that its likelihood could underflow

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
  vector[4] mean_weight = to_vector(prior_weights[:, 1]) + [n_items, n_items, n_guesses, n_slips]';
  vector[4] sd_weight = to_vector(prior_weights[:, 2]) + [n_items, n_items, n_guesses, n_slips]';
  vector[4] scatter = to_vector(prior_weights[:, 2])
                      .* square([slope_prior[2], location_prior[2], guess_prior[2], slip_prior[2]]');
  real tiny = 1e-300;  // keeps a logarithm finite where the curve underflows
  int n_bins = 2 * n_items;
  int n_terms = cols(design);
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
  vector[n_guesses] guess_room = 1 - fixed_slip[guess_item];
  matrix[1, n_items] is_complete = rep_matrix(1, 1, n_items);
  for (j in partial) {
    is_complete[1, j] = 0;
  }
}
parameters {
  vector<lower=0>[n_items] slope;
  vector[n_items] threshold;
  // Shares of the room that guess + slip < 1 leaves, so that no trajectory can meet a wall.
  vector<lower=0, upper=1>[n_guesses] guess_share;
  vector<lower=0, upper=1>[n_slips] slip_share;
  vector[n_persons] ability;
}
model {
  vector[n_guesses] free_guess = guess_share .* guess_room;
  vector[n_items] guess = fixed_guess;
  guess[guess_item] = free_guess;
  vector[n_slips] slip_room = 1 - guess[slip_item];
  vector[n_slips] free_slip = slip_share .* slip_room;
  vector[n_items] slip = fixed_slip;
  slip[slip_item] = free_slip;
  target += sum(log(slip_room));

  // A learned prior's mean and SD are integrated out, which leaves a multivariate t density.
  // It is written out four times, since a function's argument would not be a struct of arrays.
  if (learned[1]) {
    vector[n_items] gap = log(slope) - slope_prior[1];
    target += -sd_weight[1] / 2 * log(scatter[1] + dot_self(gap) - square(sum(gap)) / mean_weight[1]);
    target += -sum(gap);
  } else if (slope_is_log_normal) {
    slope ~ lognormal(slope_prior[1], slope_prior[2]);
  } else {
    slope ~ normal(slope_prior[1], slope_prior[2]);
  }
  if (learned[2]) {
    vector[n_items] gap = threshold - location_prior[1];
    target += -sd_weight[2] / 2 * log(scatter[2] + dot_self(gap) - square(sum(gap)) / mean_weight[2]);
  } else if (on_difficulty) {
    target += normal_lupdf(threshold ./ slope | location_prior[1], location_prior[2]);
    target += -sum(log(slope));
  } else {
    threshold ~ normal(location_prior[1], location_prior[2]);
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
    matrix[n_items, n_nodes] log_wrong = log_probability[1:n_items];
    matrix[n_terms, n_nodes] log_terms;
    log_terms[1:n_items] = log_probability[(n_items + 1):n_bins] - log_wrong;
    if (n_partial > 0) {
      log_terms[(n_items + 1):(n_terms - 1)] = log_wrong[partial];
    }
    log_terms[n_terms:n_terms] = is_complete * log_wrong;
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
    ability ~ std_normal();
    for (g in 1:n_bins) {
      vector[bin_size[g]] linear
          = fma(sum(scale[g:g]), ability[person[bin_start[g]:bin_end[g]]], sum(shift[g:g]));
      if (logistic_link) {
        target += sum(log(fma(sum(span[g:g]), inv_logit(linear), sum(least[g:g]))));
      } else {
        target += sum(log(fma(sum(span[g:g]), Phi(linear), sum(least[g:g]))));
      }
    }
  }
}
