#pragma once

#include <stdexcept>

namespace afx {

/// The base of everything afx throws. Messages name the operation and the shapes.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Shapes or ranks that do not fit together.
class ShapeError : public Error {
public:
  using Error::Error;
};

/// An index or an axis out of range.
class IndexError : public Error {
public:
  using Error::Error;
};

/// An argument or a setting with a value that cannot be used.
class ValueError : public Error {
public:
  using Error::Error;
};

/// A singular, indefinite or non-finite matrix, or an iteration that did not converge.
class LinalgError : public Error {
public:
  using Error::Error;
};

/// An allocation failed. Every array keeps its value, and the work can be retried.
class OutOfMemory : public Error {
public:
  using Error::Error;
};

/// A file that cannot be read or understood.
class IoError : public Error {
public:
  using Error::Error;
};

/// A device that is missing or has failed, or operands on different devices.
class DeviceError : public Error {
public:
  using Error::Error;
};

} // namespace afx
