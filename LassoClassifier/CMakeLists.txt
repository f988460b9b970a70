slicerMacroBuildScriptedModule(
  NAME LassoClassifier
  SCRIPTS LassoClassifier.py
  RESOURCES Resources/Icons/LassoClassifier.png Resources/UI/LassoClassifier.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT LassoClassifier.py)
endif()
