#pragma once

#include "command.h"

// The commands that compute, which the program sourcefit-engine holds.
namespace sourcefit {

void run_command(const Invocation& invocation);
void suggest_command(const Invocation& invocation);
void simulate_command(const Invocation& invocation);
void study_command(const Invocation& invocation);
void regress_command(const Invocation& invocation);
void predict_command(const Invocation& invocation);
void examples_command(const Invocation& invocation);

/// The case, or else the problem that --data and its like describe.
Problem problem_of(const Invocation& invocation);

}  // namespace sourcefit
