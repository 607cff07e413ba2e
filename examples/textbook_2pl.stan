// A two-parameter logistic model as textbooks write it. textbook_priors.toml states its priors.
data {
  int<lower=1> n_persons;
  int<lower=1> n_items;
  int<lower=1> n_responses;
  array[n_responses] int<lower=1, upper=n_persons> person;
  array[n_responses] int<lower=1, upper=n_items> item;
  array[n_responses] int<lower=0, upper=1> correct;
}
parameters {
  vector<lower=0>[n_items] slope;
  vector[n_items] difficulty;
  vector[n_persons] ability;
}
model {
  slope ~ lognormal(0.3, 0.6);
  difficulty ~ normal(0, 2);
  ability ~ std_normal();
  correct ~ bernoulli_logit(slope[item] .* (ability[person] - difficulty[item]));
}
