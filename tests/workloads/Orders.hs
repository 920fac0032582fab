-- Takes an order on each line of its input, and answers it with a number.
import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Data.List (foldl')
import Foreign.C.Types
import Foreign.StablePtr
import GHC.Stats
import System.IO
import System.Mem

foreign import ccall unsafe "getpid" getpid :: IO CInt
foreign import ccall safe "sleep" sleep :: CUInt -> IO CUInt

-- What must stay alive: running these actions is what would use it.
type Kept = IORef [IO ()]

-- Allocates, with enough surviving a while to fill the older generations.
churn :: Int -> IO Int
churn rounds = do
  recent <- newIORef []
  fmap sum . forM [1 .. rounds] $ \n -> do
    let numbers = [n .. n + 5000]
    modifyIORef' recent (\older -> let some = take 12 (numbers : older)
                                   in length some `seq` some)
    evaluate . sum . map (foldl' (+) 0) . take 2 =<< readIORef recent

inParallel :: IO Int -> IO Int
inParallel work = do
  results <- forM [0, 1] $ \capability -> do
    result <- newEmptyMVar
    _ <- forkOn capability (work >>= evaluate >>= putMVar result)
    return result
  sum <$> mapM takeMVar results

keep :: Kept -> Int -> IO [IORef Int]
keep kept n = do
  cells <- mapM newIORef [1 .. n]
  modifyIORef kept (mapM_ (`modifyIORef'` (+ 1)) cells :)
  return cells

obey :: Kept -> String -> Int -> IO Int
obey _ "churn" n = churn n
obey _ "parallel" n = inParallel (churn n)
obey _ "major" n = n <$ replicateM_ n performMajorGC
obey _ "minor" n = n <$ replicateM_ n performMinorGC
obey _ "rest" n = n <$ threadDelay (1000 * n)
obey kept "weak" n = n <$ (keep kept n >>= mapM_ (`mkWeakIORef` return ()))
obey _ "stable" n = n <$ mapM_ newStablePtr [1 .. n]
obey _ "foreign" n = do
  replicateM_ n (forkIO (void (sleep 1000)))
  n <$ replicateM_ (10 * n) yield
obey kept "write" n = do
  cells <- keep kept n
  replicateM_ 3 performMajorGC
  mapM_ (`writeIORef` 0) cells
  n <$ performMinorGC
obey _ "deadlock" n =
  (newEmptyMVar >>= takeMVar) `catch` \BlockedIndefinitelyOnMVar -> return n
obey _ "sync" _ = do
  performMinorGC
  fromIntegral . gcdetails_sync_elapsed_ns . gc <$> getRTSStats
obey _ order _ = fail ("no such order: " ++ order)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  kept <- newIORef []
  getpid >>= print
  orders <- map words . lines <$> getContents
  forM_ orders $ \order -> obey kept (head order) (read (last order)) >>= print
  readIORef kept >>= sequence_
