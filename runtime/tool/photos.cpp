#include "runtime/tool/photos.h"

#include <cstdio>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "runtime/files/folder.h"
#include "runtime/files/path.h"
#include "runtime/files/photo/write_photo.h"
#include "runtime/tool/answer.h"
#include "runtime/tool/describe.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/load.h"
#include "runtime/tool/overlay.h"
#include "runtime/tool/results.h"

namespace rt::tool {
namespace {

namespace fs = std::filesystem;

/// A photo, and where its results go. A path that is empty is not written.
struct Job {
  fs::path photo, overlay, outputs;
};

void check_flags(Task task, const Options& options) {
  if (const char* flag = answer_flag(options); flag != nullptr && task == Task::None) {
    throw std::runtime_error(std::string(flag) +
                             " needs to know what the outputs mean; convert the model with --task");
  }
  if ((options.threshold || options.iou) && task != Task::Detect) {
    throw std::runtime_error("the model is no detector; leave out --threshold and --iou");
  }
  if (options.top && task == Task::Segment) {
    throw std::runtime_error("the model gives a mask; leave out --top");
  }
}

std::vector<fs::path> photos_in(const fs::path& folder) {
  std::vector<fs::path> files = io::list_files(folder);
  const size_t others =
      std::erase_if(files, [](const fs::path& file) { return !io::is_photo(file); });
  if (files.empty()) {
    throw std::runtime_error("the folder '" + folder.string() +
                             "' holds no JPEG, PNG, BMP, WebP or TIFF; check the path");
  }
  if (others != 0) {
    std::fprintf(
        stderr, "rt: skipped %zu %s\n", others,
        others == 1 ? "file that is no readable photo" : "files that are no readable photos");
  }
  return files;
}

/// `name` is the photo's path within its folder.
fs::path overlay_path(const fs::path& given, bool many, const fs::path& name) {
  if (given.empty()) return {};
  if (io::is_folder(given) || !given.has_filename() || (many && !io::is_writable_photo(given))) {
    return given / (io::is_writable_photo(name) ? name : fs::path(name) += u8".png");
  }
  if (many) throw std::runtime_error("for a folder of photos, give --overlay a folder");
  if (io::is_writable_photo(given)) return given;
  throw std::runtime_error("cannot tell the format of '" + given.string() +
                           "'; end --overlay with .png or .jpg, or with / for a folder");
}

void refuse_overwriting(const std::vector<Job>& jobs) {
  std::set<fs::path> taken;
  for (const Job& job : jobs) taken.insert(io::real_path(job.photo));
  for (const Job& job : jobs) {
    if (taken.insert(io::real_path(job.overlay)).second) continue;
    throw std::runtime_error("the overlay '" + job.overlay.string() +
                             "' would replace a photo, or the overlay of another; choose another "
                             "--overlay, or rename the photo");
  }
}

std::vector<Job> plan_jobs(const fs::path& source, const Options& options) {
  std::vector<Job> jobs;
  const fs::path overlay = io::path_of(options.overlay), outputs = io::path_of(options.output_dir);
  if (io::is_folder(source)) {
    for (const fs::path& photo : photos_in(source)) {
      const fs::path name = photo.lexically_relative(source);
      jobs.push_back({photo, overlay_path(overlay, true, name),
                      outputs.empty() ? fs::path() : outputs / name});
    }
  } else {
    jobs.push_back({source, overlay_path(overlay, false, source.filename()), outputs});
  }
  if (!overlay.empty()) refuse_overwriting(jobs);
  return jobs;
}

/// Sets the inputs that take arrays, and gives the path of the photos.
fs::path set_other_inputs(const Model& model, Session& session,
                          const std::vector<std::string>& files) {
  fs::path source;
  for (size_t i = 0; i < files.size(); ++i) {
    if (holds_photos(files[i])) {
      check_takes_photos(model, i, files[i]);
      source = io::path_of(files[i]);
    } else {
      set_array(model, session, i, files[i]);
    }
  }
  return source;
}

Placement run_job(Session& session, const Job& job, const io::Photo& photo) {
  session.reset_state();
  const Placement placement = value_of(set_image(session, photo.frame()));
  check(session.run());
  if (!job.outputs.empty()) {
    save_outputs(job.outputs, session.model().output_count(),
                 [&](size_t i) { return session.output(i); });
  }
  return placement;
}

void save_overlay(const fs::path& file, const Answer& answer, io::Photo& photo) {
  draw_overlay(answer, photo);
  if (file.has_parent_path()) make_folder(file.parent_path(), "--overlay");
  io::write_photo(file, photo);
}

void print_lines(const std::vector<std::string>& lines, bool as_array) {
  if (as_array) std::puts("[");
  for (const std::string& line : lines) {
    std::fputs(line.c_str(), stdout);
    std::puts(&line != &lines.back() ? "," : "");
  }
  if (as_array) std::puts("]");
}

}  // namespace

bool holds_photos(const std::string& path) {
  const fs::path source = io::path_of(path);
  return io::is_folder(source) || io::is_photo(source);
}

const char* answer_flag(const Options& options) {
  if (options.json) return "--json";
  if (!options.overlay.empty()) return "--overlay";
  if (options.top) return "--top";
  if (options.threshold) return "--threshold";
  return options.iou ? "--iou" : nullptr;
}

void run_on_photos(const Model& model, Session& session, const std::vector<std::string>& files,
                   const Options& options) {
  const fs::path source = set_other_inputs(model, session, files);
  const bool many = io::is_folder(source);
  const Task task = value_of(task_of(model));
  check_flags(task, options);

  // JSON is printed last, so that a failure leaves no half of a document.
  std::vector<std::string> json;
  size_t unread = 0;
  const std::vector<Job> jobs = plan_jobs(source, options);
  for (const Job& job : jobs) {
    const std::string name = job.photo.string();
    io::Photo photo{};
    try {
      photo = load_photo(name);
    } catch (const std::runtime_error& error) {
      if (!many) throw;
      ++unread;
      std::fprintf(stderr, "rt: %s\n", printable(error.what()).c_str());
      json.push_back(failure_as_json(name, error.what()));
      continue;
    }
    const Placement placement = run_job(session, job, photo);
    if (task == Task::None) {
      if (many) std::printf("%s\n", printable(name).c_str());
      print_results(model, session);
      continue;
    }
    const Answer answer = read_answer(session, task, placement, options);
    if (!job.overlay.empty()) save_overlay(job.overlay, answer, photo);
    if (options.json) {
      json.push_back(answer_as_json(name, answer));
    } else {
      print_answer(name, answer);
    }
  }
  if (options.json) print_lines(json, many);
  if (unread != 0) {
    throw std::runtime_error(std::to_string(unread) + " of " + std::to_string(jobs.size()) +
                             " photos could not be read; the others are done");
  }
}

}  // namespace rt::tool
