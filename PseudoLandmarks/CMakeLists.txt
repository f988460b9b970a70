slicerMacroBuildScriptedModule(
  NAME PseudoLandmarks
  SCRIPTS PseudoLandmarks.py
  RESOURCES Resources/Icons/PseudoLandmarks.png Resources/UI/PseudoLandmarks.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT PseudoLandmarks.py)
endif()
