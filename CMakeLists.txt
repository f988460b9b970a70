cmake_minimum_required(VERSION 3.20)

project(Craniofacial)

# The three addresses must be filled in on publishing: see docs/reference/slicer-install.md.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_CONTRIBUTORS "The Craniofacial contributors")
set(EXTENSION_DESCRIPTION "Pseudo-landmarks on any head scan with no clicks, sparse classifiers shown on the face, and minimal defacing of head volumes.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# The library is found, not listed, so that no file can be forgotten. It is installed beside the modules,
# with pyproject.toml, from which they read the packages to install.
file(GLOB_RECURSE library_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" craniofacial/* SlicerScripts/*)
list(FILTER library_files EXCLUDE REGEX "(^|/)(__pycache__/|\\.)")
set(library_scripts ${library_files})
list(FILTER library_scripts INCLUDE REGEX "\\.py$")
list(FILTER library_files EXCLUDE REGEX "\\.py$")
slicerMacroBuildScriptedModule(
  NAME CraniofacialLibrary
  SCRIPTS ${library_scripts}
  RESOURCES ${library_files} pyproject.toml
  )

add_subdirectory(PseudoLandmarks)
add_subdirectory(LassoClassifier)
add_subdirectory(MinimalDeface)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
