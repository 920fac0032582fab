-- Programs that earn a piece of advice, or have no need of it.
-- Usage: scenes churn ROUNDS | serve SIZE
import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad (forM_, void)
import Data.List (foldl')
import GHC.Clock (getMonotonicTime)
import System.Environment (getArgs)

-- Each list is whole in memory for a moment, so a collection must copy it.
churn :: Int -> IO ()
churn rounds = forM_ [1 .. rounds] $ \start ->
  evaluate (foldl' (+) 0 (reverse [start .. start + 20000]))

-- Holds a list while requests come with rests between them.
serve :: Int -> IO ()
serve size = do
  let heap = reverse [1 .. size]
  void (evaluate (length heap))
  forM_ [1 .. 8 :: Int] $ \_ -> threadDelay 150000
  void (evaluate (foldl' (+) 0 heap))

main :: IO ()
main = do
  started <- getMonotonicTime
  [scene, size] <- getArgs
  (if scene == "churn" then churn else serve) (read size)
  -- A run of under a second gets no advice at all.
  now <- getMonotonicTime
  threadDelay (ceiling (1e6 * max 0 (started + 1.1 - now)))
