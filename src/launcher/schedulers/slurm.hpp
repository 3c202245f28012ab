// Slurm's allocation, and the srun command that starts one task on each of its nodes with all that the job has there.
//
// A job has one component unless it is heterogeneous. Each component has its own nodes, and its own variables, whose
// names end in "_HET_GROUP_" and its number.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "launcher/schedulers/allocation.hpp"

namespace starling::launcher {

/// A node that is in several components has separate resources in each, so it counts as several hosts. Those after the
/// first are named like "n1+2", for component 2.
Allocation read_slurm_allocation();

/// `task_words` gives the command for the tasks of a component. With `outlives_tasks`, the step goes on when a task
/// or a node dies.
std::vector<std::string> srun_command(std::span<const Node> nodes,
                                      const std::function<std::vector<std::string>(int component)>& task_words,
                                      bool outlives_tasks = false);

/// Whether srun would take the variable, with or without a component's suffix, as an option that gives the task less
/// than the whole node or diverts its streams. Such a variable describes the job's own tasks, and is kept from srun.
bool is_withheld_from_srun(std::string_view name);

/// Whether srun sets the variable to describe its step, where the batch script has it describe the job or not at all.
bool describes_step(std::string_view name);

/// Slurm 23.11 and later give a step with this variable all the job's resources. Unlike the option that it stands for,
/// earlier releases ignore it.
inline constexpr const char* external_launcher_variable = "SLURM_EXTERNAL_LAUNCHER";

std::string name_in_component(std::string_view variable, int component);

}  // namespace starling::launcher
